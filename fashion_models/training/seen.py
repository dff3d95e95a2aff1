"""Which outfits a model has learned from. Its folder keeps that, since its snapshot is pruned in a week."""

import polars as pl

from fashion_models.model import Task

SEEN = "seen"
_KEY = pl.col("items").list.unique().list.sort().list.join("\x1f")


def seen_outfits(task: Task) -> pl.DataFrame:
    """The `time` of the newest, and each undated one as a `key` of its items. Validation counts too."""
    outfits = task.catalogue.snapshot.table("outfits").filter(split=task.split)
    seen = outfits if task.refit else outfits.filter(pl.col("part") != "test")
    undated = seen.filter(pl.col("time").is_null()).select(key=_KEY.unique().sort())
    return pl.concat([seen.select(pl.col("time").max()), undated], how="diagonal")


def is_unseen(seen: pl.DataFrame) -> pl.Expr:
    """For a table of outfits. An order that came in late, with an old date, counts as seen."""
    newest = seen["time"].max()
    is_later = pl.lit(True) if newest is None else pl.col("time") > newest
    return (pl.col("time").is_null() | is_later) & ~_KEY.is_in(seen["key"].drop_nulls().implode())
