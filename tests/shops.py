"""A drawn shop with its store, encoded by encoders that start at once."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fashion_features.drawn.shop import draw_shop
from flows.api import extract
from flows.config import load_config
from storage import FeatureStore

COLOURS = "examples.colour_encoder:ColourHistogram"


@dataclass
class Shop:
    folder: Path  # holds products.csv, orders.csv, photos/, fashion.toml and store/

    @property
    def config(self):
        return self.folder / "fashion.toml"

    @property
    def store(self):
        return self.folder / "store"

    def snapshot(self):
        return FeatureStore(self.store).snapshot()

    def extract(self, **options):
        return extract(load_config(self.config), **options)


def drawn_shop(folder, **options):
    defaults = {"variety": 1, "customers": 90, "baskets": 1500, "image": [COLOURS], "text": ["word2vec"]}
    draw_shop(folder, **{**defaults, **options})
    return Shop(folder)


def extracted_shop(folder, **options):
    shop = drawn_shop(folder, **options)
    shop.extract()
    return shop


def as_lines(outfits):
    """Lists of ids as the frame that `score` takes."""
    rows = [(f"o{number}", item) for number, items in enumerate(outfits) for item in items]
    return pl.DataFrame(rows, {"outfit": pl.String, "item": pl.String}, orient="row")
