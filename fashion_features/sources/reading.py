"""One pass over a source: the files that it opened and the rows that it set aside."""

import glob
from pathlib import Path

import polars as pl

from fashion_features.sources.config import FileConfig, SourceConfig
from storage.errors import UserError
from storage.schemas import TABLES, conform, from_rows


class Reading:
    """Frames that pass through here say where each row came from, in the columns `file` and `row`."""

    def __init__(self, config: SourceConfig) -> None:
        if not config.path.is_dir():
            raise UserError(f"{config.path} is not a folder. Set `path` under [source] to the export's folder.")
        self.config = config
        self.files: list[Path] = []
        self._rejected = [from_rows("rejected")]

    def find(self, table: FileConfig) -> list[Path]:
        """The files that `table` names, in the order of their names."""
        found: list[Path] = []
        for name in table.file:
            exact = self.config.path / name
            matches = [name] if exact.is_file() else sorted(glob.glob(name, root_dir=self.config.path))  # noqa: PTH207
            if not matches:
                raise UserError(f"{exact} does not exist")
            found += [self.config.path / match for match in matches]
        self.files += found
        return list(dict.fromkeys(found))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.config.path) if path.is_relative_to(self.config.path) else path)

    def note(self, rows: pl.DataFrame, cause: str | pl.Expr) -> None:
        """Record that `rows` could not be used whole. A cause quotes no cell of an order: it may be personal."""
        cause = pl.lit(cause) if isinstance(cause, str) else cause
        self._rejected.append(conform(rows.with_columns(cause=cause), TABLES["rejected"]))

    def drop(self, rows: pl.DataFrame, bad: pl.Expr, cause: str | pl.Expr) -> pl.DataFrame:
        """`rows` without the `bad` ones, which are recorded."""
        marks = rows.select(bad.fill_null(False)).to_series()
        if not marks.any():
            return rows
        self.note(rows.filter(marks), cause)
        return rows.filter(~marks)

    def blank(self, rows: pl.DataFrame, column: str, bad: pl.Expr, cause: str | pl.Expr) -> pl.DataFrame:
        """`rows` with no value in `column` for the `bad` ones, which are recorded."""
        marks = rows.select(bad.fill_null(False)).to_series()
        if not marks.any():
            return rows
        self.note(rows.filter(marks), cause)
        return rows.with_columns(pl.when(~marks).then(column).alias(column))

    def rejected(self) -> pl.DataFrame:
        """One row for each row of a file, with all its causes."""
        places = pl.concat(self._rejected).group_by("file", "row", "item_id", maintain_order=True)
        return places.agg(pl.col("cause").unique(maintain_order=True).str.join("; "))
