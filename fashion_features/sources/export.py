"""What every reader gives, whatever the format."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from storage.schemas import TABLES


@dataclass(frozen=True)
class Export:
    items: pl.DataFrame  # storage.schemas.CATALOGUE
    outfits: pl.DataFrame = field(default_factory=TABLES["outfits"].to_frame)
    questions: pl.DataFrame = field(default_factory=TABLES["questions"].to_frame)
    order_lines: pl.DataFrame = field(default_factory=TABLES["order_lines"].to_frame)
    # Every order that the export mentions, also a cancelled one, which has no lines.
    order_ids: pl.Series = field(default_factory=lambda: pl.Series("order_id", [], pl.String))
    rejected: pl.DataFrame = field(default_factory=TABLES["rejected"].to_frame)
    files: list[Path] = field(default_factory=list)
    state: dict[str, Any] = field(default_factory=dict)  # what the next reading needs
