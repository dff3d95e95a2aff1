"""Readers of shops' exports and of benchmark sets. All of them give the same tables."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

from fashion_features.sources.config import SourceConfig
from fashion_features.sources.export import Export
from fashion_features.sources.matching import with_former_names
from fashion_features.sources.orders import read_orders
from fashion_features.sources.outfits import read_outfits
from fashion_features.sources.reading import Reading
from fashion_features.sources.users import Customers

__all__ = ["Export", "read_source"]

READERS = {
    "tables": "shops.plain",
    "shopify": "shops.shopify",
    "woocommerce": "shops.woocommerce",
    "merchant": "shops.merchant",
    "polyvore-outfits": "benchmarks.polyvore",
    "maryland-polyvore": "benchmarks.maryland",
    "iqon3000": "benchmarks.iqon",
}


def read_source(
    config: SourceConfig,
    store: Path | None = None,
    known_items: pl.DataFrame | None = None,
    state: dict[str, Any] | None = None,
) -> Export:
    """`known_items` and `state` are the last snapshot's. Without a `store`, no file is written."""
    reading, customers = Reading(config), Customers(config.key_file, store, state or {})
    reader = import_module(f"{__name__}.{READERS[config.format]}")
    if config.products:
        items = reader.read(reading, config.products)
        export = Export(with_former_names(items, known_items))
        if config.outfits:
            export = replace(
                export, outfits=read_outfits(reading, config.outfits, customers, items, known_items)
            )
        if config.orders:
            lines, order_ids = read_orders(reading, config.orders, customers, items, known_items)
            export = replace(export, order_lines=lines, order_ids=order_ids)
    else:
        export = reader.read(reading)
    outfits = export.outfits.filter(~pl.col("user_id").is_in(customers.forgotten.users).fill_null(False))
    # `fashion score` must read a time as the orders' times were read.
    times = config.spelled(config.orders) if config.orders else config
    state = customers.state | times.model_dump(include={"timezone", "date_order"}, exclude_none=True)
    return replace(export, outfits=outfits, rejected=reading.rejected(), files=reading.files, state=state)
