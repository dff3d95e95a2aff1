"""A drawn shop's nights against its first run, with a new shop's encoders and the blend's exports."""

import json
from dataclasses import replace
from pathlib import Path
from time import perf_counter

import polars as pl

from benchmarks.processes import FASHION
from benchmarks.speed.inputs import catalogue_photos, descriptions
from benchmarks.speed.measure import Row, Setup, run
from fashion_features.drawn.shop import draw_shop

ITEMS, NEW_ITEMS, ITEMS_OF_A_VARIETY = 10_000, 100, 288
BASKETS, NEW_BASKETS = 20_000, 170  # of 120 days, and of one
EXPORTS = """
[[export]]
model = "models/blend"
out = "lists.parquet"

[[export]]
model = "models/blend"
out = "pages.json"
"""


class Shop:
    """Each item has a photo and a description of its own. Each night brings 1% more items, and their day."""

    def __init__(self, setup: Setup) -> None:
        self.folder, self._last = setup.scratch, setup.rounds
        count = ITEMS + setup.rounds * NEW_ITEMS
        variety = -(-count // ITEMS_OF_A_VARIETY)
        config = draw_shop(
            self.folder, variety=variety, customers=BASKETS // 4, baskets=BASKETS, image=["siglip2"]
        )
        config.write_text(config.read_text() + EXPORTS)
        drawn = replace(setup, scratch=self.folder / "photos", photos=None, texts=None)
        self._items = (
            pl.read_csv(self.folder / "products.csv", infer_schema=False)
            .sample(count, shuffle=True, seed=0)
            .with_columns(
                photo=pl.Series(map(str, catalogue_photos(drawn, count))),
                description=pl.Series(descriptions(drawn, count)),
            )
        )
        self._orders = pl.read_csv(self.folder / "orders.csv")

    def export(self, night: int) -> None:
        """Write its files as they are on that night."""
        items = self._items.head(ITEMS + night * NEW_ITEMS)
        last = pl.col("order").max() - (self._last - night) * NEW_BASKETS
        orders = self._orders.filter(pl.col("order") <= last, pl.col("item").is_in(items["id"].implode()))
        items.write_csv(self.folder / "products.csv")
        orders.write_csv(self.folder / "orders.csv")


def nights(setup: Setup) -> list[Row]:
    """The first run is the extraction and the exports. The training between them does not count."""
    (shop := Shop(setup)).export(0)
    first = _extract(shop.folder, ITEMS, "no model")
    run([FASHION, "train", "--set", "epochs=1"], shop.folder)
    first += _extract(shop.folder, 0, "written")
    quiet, busy = [], []
    for night in range(setup.rounds):
        shop.export(night)  # the same files, written anew
        quiet.append(_extract(shop.folder, 0, "current"))
        shop.export(night + 1)
        busy.append(_extract(shop.folder, NEW_ITEMS, "written"))
    return [
        Row(f"{work}, {ITEMS:,} items", "its first run", seconds, [first], target, in_seconds=True)
        for work, seconds, target in [
            ("A quiet night", quiet, 0.02),
            ("A night with orders and 1% new items", busy, 0.05),
        ]
    ]


def _extract(folder: Path, new_items: int, outcome: str) -> float:
    """Its seconds, if it has done what it should."""
    started = perf_counter()
    summary = json.loads(run([FASHION, "extract", "--json"], folder))
    seconds, outcomes = perf_counter() - started, {own["outcome"] for own in summary["export"]["outputs"]}
    if (summary["images_encoded"], summary["texts_encoded"], outcomes) != (new_items, new_items, {outcome}):
        raise RuntimeError(f"the night should have {new_items} new items and {outcome!r} exports: {summary}")
    return seconds
