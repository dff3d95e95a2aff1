"""CSV that a spreadsheet can open safely."""

import polars as pl


def as_csv(table: pl.DataFrame) -> str:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe. A plain number does not."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(r"^\s*[-=+@]|^[\t\r]") & ~text.str.contains(r"^-?[\d.]+$")
    return table.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep()).write_csv()
