"""Outfits from a plain table with one row for each piece."""

import polars as pl

from fashion_features.sources.config import OutfitsConfig
from fashion_features.sources.matching import match_items
from fashion_features.sources.reading import Reading
from fashion_features.sources.table import Column, read_table
from fashion_features.sources.users import Customers
from storage.schemas import TABLES, conform


def read_outfits(
    reading: Reading,
    table: OutfitsConfig,
    customers: Customers,
    items: pl.DataFrame,
    known: pl.DataFrame | None,
) -> pl.DataFrame:
    columns = {
        key: Column(names, "time" if key == "time" else "id", required=True)
        for key, names in table.columns().items()
    }
    rows = reading.drop(
        read_table(reading, table, columns), pl.col("outfit").is_null(), "the row names no outfit"
    )
    rows = rows.with_columns(outfit_id=customers.hide(rows["outfit"], "@"), code="item", name="item")
    if table.user:
        rows = rows.with_columns(user_id=customers.ids(rows["user"], table.user))
    outfits = (
        match_items(reading, rows, items, known)
        .group_by("outfit_id", maintain_order=True)
        .agg(pl.col("file", "row").first(), pl.col("^user_id$", "^time$").min(), items="item_id")
        .with_columns(pl.col("items").list.unique(maintain_order=True))
    )
    outfits = reading.drop(outfits, pl.col("items").list.len() < 2, "the outfit has fewer than two items")
    return conform(outfits.with_row_index("position"), TABLES["outfits"])
