"""From names to the rows of an embedding table."""

from collections.abc import Sequence

import numpy as np
import polars as pl

UNKNOWN = 0


def learn_vocabulary(values: pl.Series, min_count: int = 1) -> list[str]:
    """The values that occur often enough, sorted."""
    counts = values.drop_nulls().alias("value").value_counts()
    return counts.filter(pl.col("count") >= min_count)["value"].sort().to_list()


def look_up(values: pl.Series, vocabulary: Sequence[str]) -> np.ndarray:
    """Numbers from 1 up, and UNKNOWN for a null or a new value. A table needs `len(vocabulary) + 1` rows."""
    numbers = pl.DataFrame({"value": vocabulary}, schema={"value": pl.String}).with_row_index("number", 1)
    found = (
        values.cast(pl.String).to_frame("value").join(numbers, on="value", how="left", maintain_order="left")
    )
    return found["number"].fill_null(UNKNOWN).to_numpy().astype(np.int64)
