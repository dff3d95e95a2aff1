"""The paper's protocol B: of the last eight outfits of each active user, two validate and two test."""

import polars as pl

from fashion_features.price.pieces import Pieces, outfit_pairs

ACTIVE, _HELD_OUT, _ASKED = 20, 8, 2


def by_protocol_b(outfits: pl.DataFrame, items: pl.DataFrame, pieces: Pieces) -> pl.DataFrame:
    """The outfits with their parts. Those that the protocol does not use have none."""
    pairs = outfit_pairs(outfits, items, pieces)
    worn = pairs.drop_nulls("user_id").unique("outfit_id", keep="first", maintain_order=True)
    later = pl.int_range(pl.len()).reverse().over("user_id")  # how many of the user's outfits follow
    part = (
        pl.when(later < _ASKED)
        .then(pl.lit("test"))
        .when(later >= _HELD_OUT)
        .then(pl.lit("train"))
        .when(later >= _HELD_OUT - _ASKED)
        .then(pl.lit("valid"))
    )
    parts = worn.filter(pl.len().over("user_id") > ACTIVE).select("outfit_id", part=part)
    return outfits.drop("part").join(parts, on="outfit_id", how="left", maintain_order="left")
