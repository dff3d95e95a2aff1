"""What a survey says of one image."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl


class Found(NamedTuple):
    image: str
    path: str | None = None
    stamp: str | None = None
    image_key: str | None = None
    cause: str | None = None  # why it could not be had now


def as_table(rows: Iterable[Found]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), dict.fromkeys(Found._fields, pl.String), orient="row")


def file_stamp(status: os.stat_result) -> str:
    """A copy that keeps size and time of change still gets a new ctime or inode."""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
