"""A table's cells, whatever the type of its file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from fashion_features.sources.tabular.headers import plain


@dataclass(frozen=True)
class Grid:
    header: list[str]
    # Columns are named by their place in the header, beside `row`, the number that a spreadsheet would show.
    cells: pl.DataFrame
    faults: list[tuple[int, str]] = field(default_factory=list)  # by row


def kept_places(header: Sequence[str], keep: set[str] | None) -> list[int]:
    return [place for place, name in enumerate(header) if name and (keep is None or plain(name) in keep)]
