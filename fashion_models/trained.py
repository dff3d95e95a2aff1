"""A trained model with the snapshot that it scores against: real ids in, data frames out."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl

from fashion_models.catalogue import Catalogue
from fashion_models.devices import find_device
from fashion_models.folder import Card, read_folder, write_folder
from fashion_models.metrics import Figure
from fashion_models.model import Model, Queries, Scorer
from fashion_models.recommending.reasons import Explanation, Reasons
from fashion_models.recommending.stylist import Stylist
from fashion_models.registry import find_model
from storage import FeatureStore, UserError
from storage.schemas import TEXT, TEXTS, TIME


class TrainedModel:
    def __init__(
        self, card: Card, model: Model, catalogue: Catalogue, questions: dict[str, pl.DataFrame]
    ) -> None:
        self.card = card
        self.model = model.eval()
        self.catalogue = catalogue
        self.questions = questions  # by part; and what it has seen, under `fashion_models.seen.SEEN`

    @classmethod
    def load(cls, folder: str | Path, store: str | Path | None = None, device: str = "auto") -> Self:
        """Against the current snapshot of its own store, or of `store`."""
        card, facts, weights, questions = read_folder(Path(folder))
        model_type = find_model(card.model)
        model = model_type(model_type.settings_type.parse(card.settings, folder), facts)
        model.load_state_dict(weights)
        if store is None and not card.store.is_dir():
            raise UserError(f"the model's store, {card.store}, is gone. Name its new place with --store.")
        catalogue = Catalogue.by_fingerprint(FeatureStore(store or card.store).snapshot(), card.encoders)
        return cls(card, model.to(find_device(device)), catalogue, questions)

    def save(self, folder: str | Path) -> None:
        write_folder(Path(folder), self.card, self.model.facts, self.model.state_dict(), self.questions)

    @cached_property
    def scorer(self) -> Scorer:
        return self.model.scorer(self.catalogue)

    def evaluate(self, part: str = "test") -> dict[str, Figure]:
        """On its own questions. A refitted model has seen those, so it gives its earlier figures."""
        if self.card.refit:
            return self.card.figures[part]
        return self.model.task_type.measure(self.scorer, self.catalogue, self.questions[part])

    def recommend(
        self, items: str | Iterable[str] = (), slot: str | None = None, k: int = 10, **query: Any
    ) -> pl.DataFrame:
        """What goes with `items`, best first, with reasons. `query`: photo, user, max_price, audience."""
        return Reasons(Stylist(self, items, **query)).recommendations(slot, k)

    def explain(self, items: Iterable[str], **query: Any) -> Explanation:
        """Which pairs of an outfit fit or clash, its weakest item, and the best replacement for that."""
        stylist = Stylist(self, items, **query)
        return Reasons(stylist).explain(stylist.given)

    def score(self, lines: pl.DataFrame | Sequence[Sequence[str]]) -> pl.DataFrame:
        """From columns `outfit`, `item` and perhaps `user` and `time`, to `outfit` and `score`.

        Outfits may also be lists of ids, which are then numbered from 0.
        """
        if not isinstance(lines, pl.DataFrame):
            listed = pl.DataFrame({"item": list(map(list, lines))}, {"item": TEXTS})
            lines = listed.with_row_index("outfit").explode("item")
        outfits = _outfits(lines)
        if outfits.is_empty():
            return outfits.select("outfit", score=pl.lit(None, pl.Float32))
        items = self.catalogue.padded_rows(outfits["item"])
        queries = Queries(items, outfits["user"], outfits["time"], outfits["outfit"])
        return outfits.select("outfit", score=pl.Series(self.scorer(queries), dtype=pl.Float32))


def _outfits(lines: pl.DataFrame) -> pl.DataFrame:
    """One row an outfit, in the order of their first lines. Its user and time may stand on any of them."""
    for column in ("outfit", "item"):
        if column not in lines.columns or lines[column].has_nulls():
            raise UserError(f"every line needs an {column!r}")
    lines = lines.with_columns(
        pl.lit(None).alias(name) for name in ("user", "time") if name not in lines.columns
    )
    time = pl.col("time").str.to_datetime(time_zone="UTC") if lines["time"].dtype == TEXT else pl.col("time")
    grouped = lines.group_by("outfit", maintain_order=True).agg(
        pl.col("item").cast(TEXT).unique(maintain_order=True),
        pl.col("user").cast(TEXT).drop_nulls().unique(),
        time.cast(TIME).drop_nulls().unique(),
    )
    faults = {
        "has one item; it takes two to go together": pl.col("item").list.len() < 2,
        "has several users": pl.col("user").list.len() > 1,
        "has several times": pl.col("time").list.len() > 1,
    }
    for cause, faulty in faults.items():
        if len(found := grouped.filter(faulty)):
            raise UserError(f"outfit {found['outfit'][0]!r} {cause}")
    return grouped.with_columns(pl.col("user", "time").list.first())
