"""What the store remembers and exports forget: retired items, changes of price, and old orders."""

from datetime import datetime

import polars as pl

from storage.schemas import BEGINNING, TABLES, conform


def with_retired(today: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """Today's items in the source's order, then those that have left the catalogue, as they were last seen."""
    gone = before.join(today.select("item_id"), on="item_id", how="anti").sort("item_id")
    today = conform(today.with_columns(retired=False), TABLES["items"])
    return pl.concat([today, gone.with_columns(retired=True, available=False)])


def with_changes(changes: pl.DataFrame, items: pl.DataFrame, seen: datetime) -> pl.DataFrame:
    """`changes`, and a row dated `seen` for each item that is new or differs in price or availability."""
    if changes.is_empty():
        seen = BEGINNING
    latest = changes.unique("item_id", keep="last")
    state = ["item_id", "price", "available"]
    changed = items.select(state).join(latest, on=state, how="anti", nulls_equal=True).sort("item_id")
    return pl.concat([changes, conform(changed.with_columns(time=seen), TABLES["item_changes"])])


def merge_orders(known: pl.DataFrame, exported: pl.DataFrame, mentioned: pl.Series) -> pl.DataFrame:
    """The export's version of each order that it mentions, and the known version of every other."""
    kept = known.join(mentioned.cast(pl.String).to_frame("order_id"), on="order_id", how="anti")
    return pl.concat([kept, exported]).sort("time", "order_id", "item_id", "quantity", "price", "user_id")
