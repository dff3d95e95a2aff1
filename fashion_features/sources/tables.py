"""Plain tables whose columns the config names."""

from typing import Any

import polars as pl

from fashion_features.sources.export import Export
from fashion_features.sources.reading import Reading
from storage.schemas import CATALOGUE, TABLES, conform


def _table(reading: Reading, table: Any) -> pl.DataFrame:
    (path,) = reading.find(table)
    frame = pl.read_parquet(path) if path.suffix == ".parquet" else pl.read_csv(path, infer_schema=False)
    return frame.with_columns(pl.all().cast(pl.String))


def read(reading: Reading, known_items: pl.DataFrame | None) -> Export:
    config = reading.config
    assert config.products
    columns = config.products.columns()
    single = {"id": "item_id", "product": "product_id"}
    slots = [pl.col(name).replace_strict(config.slots, default=None, return_dtype=pl.String) for name in config.products.slot]
    items = _table(reading, config.products).select(
        **{single.get(key, key): pl.concat_str(names, separator=" ", ignore_nulls=True).replace("", None) for key, names in columns.items() if key != "slot"},
        slot=pl.coalesce(*slots, pl.lit("other")),
    )
    items = conform(items, CATALOGUE).with_columns(
        product_id=pl.coalesce("product_id", "item_id"),
        coarse_category="slot",
        audience=pl.lit("any"),
        available=True,
        image=pl.lit(f"{config.path}/") + pl.col("image"),
    )
    found: dict[str, Any] = {}
    if config.outfits:
        rows = _table(reading, config.outfits).select(outfit_id=config.outfits.outfit, items=config.outfits.item)
        outfits = rows.group_by("outfit_id", maintain_order=True).agg(pl.col("items").unique(maintain_order=True))
        found["outfits"] = conform(outfits.with_row_index("position"), TABLES["outfits"])
    if orders := config.orders:
        lines = _table(reading, orders).select(**{key: names[0] for key, names in orders.columns().items()})
        lines = lines.rename({"user": "user_id", "item": "item_id"}).with_columns(pl.col("time").str.to_datetime(), quantity=1)
        key = pl.col("order") if orders.order else pl.format("{}/{}", "user_id", pl.col("time").dt.date())
        lines = conform(lines.with_columns(order_id=key), TABLES["order_lines"])
        found |= {"order_lines": lines, "order_ids": lines["order_id"].unique(maintain_order=True)}
    return Export(items, **found)
