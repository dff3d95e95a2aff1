"""The first rows of a file that nobody has described."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fashion_features.sources import orders
from fashion_features.sources.config import FileConfig
from fashion_features.sources.files.cells import tidy
from fashion_features.sources.files.headers import find_column
from fashion_features.sources.files.loading import load_grid
from fashion_features.sources.shops import merchant, shopify, woocommerce

ROWS = 5_000
# Each format's columns, and groups of them: the header has one of each group.
SIGNS = {
    "shopify-orders": (orders.SHOPIFY, [["order"], ["time"], ["name"]]),
    "shopify": (
        shopify.COLUMNS,
        [["handle"], ["title"], ["value1", "brand", "tracker", "own_photo", "photo"]],
    ),
    "woocommerce": (
        woocommerce.COLUMNS,
        [["type"], ["title"], ["price"], ["published", "parent", "categories"]],
    ),
    "merchant": (
        merchant.COLUMNS,
        [["id"], ["title"], ["image_link", "item_group_id", "google_product_category"]],
    ),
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
    for name, (columns, groups) in SIGNS.items():
        if all(any(find_column(grid.header, columns[key].names) for key in group) for group in groups):
            return Sample(path.name, name, pl.DataFrame(), len(grid.cells))
    head = grid.cells.drop("row").head(ROWS).select(~pl.selectors.struct() & ~pl.selectors.binary())
    cells = {
        grid.header[int(place)]: tidy(head[place], "label")
        for place in head.columns
        if int(place) < len(grid.header) and grid.header.count(grid.header[int(place)]) == 1
    }
    filled = pl.DataFrame({name: column for name, column in cells.items() if column.count()})
    return Sample(path.name, None, filled, len(grid.cells))
