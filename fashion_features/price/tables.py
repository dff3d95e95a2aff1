"""The price stage: from items, their changes and purchases to the store's price tables."""

from collections.abc import Mapping

import polars as pl

from fashion_features.price.bins import bin_edges
from fashion_features.price.features import PriceFeatures
from fashion_features.price.pieces import Pieces, outfit_pairs
from fashion_features.price.statistics import group_prices, user_statistics
from fashion_features.price.timeline import codes, moments
from storage.schemas import TABLES, conform, from_rows


def price_tables(tables: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Timelines by category, brand, user, and user and brand; and the bin edges of each split."""
    items, changes = tables["items"], tables["item_changes"]
    timelines = {
        "category_prices": group_prices(items, changes, "category"),
        "brand_prices": group_prices(items, changes, "brand"),
        **user_statistics(tables, Pieces()),
    }
    features = PriceFeatures({**tables, **timelines})
    pairs = outfit_pairs(tables["outfits"].filter(part="train"), items, Pieces())
    edges = [
        {"split": split, "feature": feature, "edges": values}
        for split in tables["splits"]["split"]
        for feature, values in training_edges(features, pairs.filter(split=split)).items()
    ]
    return {name: conform(table, TABLES[name]) for name, table in timelines.items()} | {
        "bin_edges": from_rows("bin_edges", edges)
    }


def training_edges(features: PriceFeatures, pairs: pl.DataFrame) -> dict[str, list[float]]:
    """Each feature's bin edges over these pairs, each as it stood when the pair was made."""
    users, times = codes(pairs["user_id"], features.users), moments(pairs["time"])
    values = features.of_pairs(users, pairs["top"].to_numpy(), pairs["bottom"].to_numpy(), times)
    return {feature: bin_edges(column) for feature, column in values.items()}
