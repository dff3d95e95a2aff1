"""Readers of shops' exports and of benchmark sets. All of them give the same tables."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from fashion_features.sources.config import SourceConfig
from fashion_features.sources.export import Export
from fashion_features.sources.reading import Reading

__all__ = ["Export", "read_source"]


def read_source(
    config: SourceConfig,
    store: Path | None = None,
    known_items: pl.DataFrame | None = None,
    state: dict[str, Any] | None = None,
) -> Export:
    reading = Reading(config)
    module = {"polyvore-outfits": "polyvore"}.get(config.format, config.format)
    export = import_module(f"fashion_features.sources.{module}").read(reading, known_items)
    return replace(export, rejected=reading.rejected(), files=reading.files)
