"""Which slots are the upper and the lower piece, and the pairs of them that outfits hold."""

from typing import NamedTuple

import polars as pl

from storage.schemas import BEGINNING


class Pieces(NamedTuple):
    upper: tuple[str, ...] = ("top",)
    lower: tuple[str, ...] = ("bottom",)


def stand_in_time(position: pl.Expr) -> pl.Expr:
    """The time that `purchases` gives an undated outfit, so that its order stands in for a date."""
    return pl.lit(BEGINNING) + pl.duration(seconds=position + 1)


def outfit_pairs(outfits: pl.DataFrame, items: pl.DataFrame, pieces: Pieces) -> pl.DataFrame:
    """The outfits' columns for each `top` and `bottom` (rows of `items`) worn together, oldest first."""
    undated = stand_in_time(pl.col("position"))
    dated = outfits.with_columns(pl.col("time").fill_null(undated)).with_row_index("outfit")
    members = dated.lazy().select("outfit", item_id="items").explode("item_id")
    rows = items.lazy().select("item_id", "slot", row=pl.int_range(pl.len()))

    def worn(slots: tuple[str, ...], name: str) -> pl.LazyFrame:
        chosen = members.join(rows.filter(pl.col("slot").is_in(slots)), on="item_id")
        return chosen.select("outfit", pl.col("row").alias(name)).unique()

    pairs = worn(pieces.upper, "top").join(worn(pieces.lower, "bottom"), on="outfit")
    described = pairs.join(dated.lazy().drop("items"), on="outfit")
    return described.sort("time", "outfit_id", "split", "top", "bottom").drop("outfit").collect()
