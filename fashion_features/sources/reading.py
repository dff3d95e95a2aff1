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
            raise UserError(
                f"{config.path} is not a folder. Set `path` under [source] to the export's folder."
            )
        self.config = config
        self.files: list[Path] = []
        self._rejected = [from_rows("rejected")]
        self._single: list[dict[str, object]] = []

    def find(self, table: FileConfig) -> list[Path]:
        """The files that `table` names, in the order of their names."""
        found: list[Path] = []
        for name in table.file:
            exact = self.config.path / name
            matches = [name] if exact.exists() else sorted(glob.glob(name, root_dir=self.config.path))  # noqa: PTH207
            if not matches:
                raise UserError(f"{exact} does not exist")
            paths = [self.config.path / match for match in matches]
            found += paths
            self.files.append(max(paths, key=lambda path: path.stat().st_mtime))  # tells the export's age
        return list(dict.fromkeys(found))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.config.path) if path.is_relative_to(self.config.path) else path)

    def reject(self, path: Path, row: int, cause: str) -> None:
        self._single.append({"file": self.name(path), "row": row, "cause": cause})

    def note(self, rows: pl.DataFrame, cause: str | pl.Expr) -> None:
        """Record that `rows` could not be used whole. A cause never quotes an order's cell."""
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

    def name_items(self, rows: pl.DataFrame) -> None:
        """Say which item each row recorded so far belongs to, now that `rows` have their `item_id`."""
        recorded = pl.concat(self._rejected)
        if not recorded.is_empty():
            self._rejected = [recorded.update(rows.select("file", "row", "item_id"), on=["file", "row"])]

    def rejected(self) -> pl.DataFrame:
        """One row for each row of a file, with all its causes."""
        causes = pl.col("cause").unique(maintain_order=True).str.join("; ")
        places = pl.concat([*self._rejected, from_rows("rejected", self._single)]).group_by("file", "row")
        return places.agg(pl.col("item_id").drop_nulls().first(), causes).sort("file", "row")
