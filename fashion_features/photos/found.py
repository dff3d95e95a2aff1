"""What a survey says of one image."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

MAX_BYTES = 100_000_000  # of a photo


class Found(NamedTuple):
    image: str
    path: str | None = None
    stamp: str | None = None
    image_key: str | None = None
    cause: str | None = None  # why it could not be had now


def as_table(rows: Iterable[Found]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), dict.fromkeys(Found._fields, pl.String), orient="row")
