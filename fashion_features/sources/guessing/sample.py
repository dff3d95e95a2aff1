"""The first rows of a file that nobody has described."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fashion_features.sources import order_layouts
from fashion_features.sources.config import FileConfig
from fashion_features.sources.formats import PLATFORMS, reader
from fashion_features.sources.tabular.cells import is_readable, tidy
from fashion_features.sources.tabular.headers import find_column
from fashion_features.sources.tabular.loading import load_grid
from storage.errors import UserError

ROWS = 5_000
SIGNS = {
    "shopify-orders": (order_layouts.SHOPIFY, [["order"], ["time"], ["name"]]),
    **{name: (reader(name).COLUMNS, reader(name).SIGNS) for name in PLATFORMS},
}
NAMES = {name for columns, _ in SIGNS.values() for column in columns.values() for name in column.names}


@dataclass(frozen=True)
class Sample:
    name: str
    format: str | None  # None for a plain table
    cells: pl.DataFrame  # text, under the file's own headers
    rows: int  # of the whole file


def take_sample(path: Path) -> Sample:
    settings = FileConfig(file=(path.name,))
    grid = load_grid(path, settings, NAMES, every_column=True)
    if grid.cells.is_empty() and not grid.faults:
        raise UserError(f"{path} holds no rows")
    for name, (columns, groups) in SIGNS.items():
        if all(any(find_column(grid.header, columns[key].names) for key in group) for group in groups):
            return Sample(path.name, name, pl.DataFrame(), len(grid.cells))
    head = grid.cells.head(ROWS).select(name for name, kind in grid.cells.schema.items() if is_readable(kind))
    names = {place: grid.header[int(place)] for place in head.drop("row").columns if grid.header}
    # A "header" with an email in it is a customer's row, and must not be printed.
    cells = {
        name: tidy(head[place], "label")
        for place, name in names.items()
        if grid.header.count(name) == 1 and "@" not in name
    }
    filled = pl.DataFrame({name: column for name, column in cells.items() if column.count()})
    return Sample(path.name, None, filled, len(grid.cells))
