"""Orders that a failed run read or a rollback took away. No later export need mention them again.

They wait beside the live snapshot, and the next refresh takes those that its own export does not refute.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

import polars as pl

from fashion_features.order_history.merging import OrderHistory, is_from
from fashion_features.order_history.replacing import replaced, window_start
from fashion_features.sources.export import OrderExport, OrderFile
from fashion_features.sources.export_files import series
from fashion_features.sources.orders import IS_SALE, ORDER
from storage import FeatureStore
from storage.schemas import BEGINNING, TABLES
from storage.waiting import read_waiting, write_waiting

MUCH = 1 / 3  # of an export: more than late, updated or deleted orders explain


def load_waiting(store: FeatureStore, snapshot_id: str) -> list[OrderExport]:
    rows, note = read_waiting(store, snapshot_id)
    files = (OrderFile.parse(file, store.root) for file in json.loads(note or "[]"))
    return [OrderExport(file, rows.filter(export=file.key), file.written) for file in files]


def save_waiting(store: FeatureStore, snapshot_id: str, exports: Sequence[OrderExport]) -> None:
    rows = pl.concat([TABLES["order_rows"].to_frame(), *(export.rows for export in exports)])
    write_waiting(
        store, snapshot_id, rows, json.dumps([export.file.model_dump(mode="json") for export in exports])
    )


def unrefuted(
    waiting: Sequence[OrderExport], history: OrderHistory, tonight: Sequence[OrderExport]
) -> list[OrderExport]:
    """What is left of `waiting`. From where `tonight` holds every order, it alone counts."""
    keys, kept = {export.file.key for export in tonight}, []
    for export in history.unread(waiting):
        if export.file.key not in keys and len(export.rows):
            start = _complete_from(export, history, tonight) if tonight else None
            kept.append(replace(export, rows=export.rows.filter(pl.col("time") < start)) if start else export)
    return [export for export in kept if len(export.rows)]


def _complete_from(
    judged: OrderExport, history: OrderHistory, tonight: Sequence[OrderExport]
) -> datetime | None:
    """An export shows its reach by the orders that it repeats. None for one that holds only updates."""
    name, known = series(judged.file.name), history.rows.filter(IS_SALE)
    if successors := [export for export in tonight if series(export.file.name) == name]:
        keys = {file.key for file in history.files if series(file.name) in (name, "")}
        known, tonight = known.filter(is_from(keys)), successors
    rows, last = pl.concat(export.rows for export in tonight), judged.rows["time"].max()
    again = _unchanged(rows, judged.rows)
    repeats_much = len(again) >= MUCH * len(judged.rows)
    if repeats_much and (rows["time"] <= last).all():  # the same export, mended
        return BEGINNING

    if len(repeated := _unchanged(rows, known)):  # a rolling export, unless it skips many orders
        start = repeated["time"].sort()[0]
        since = known.filter(pl.col("time") >= start)
        skipped = since.filter(~replaced(since, rows))
        return start if skipped.n_unique(ORDER) < MUCH * since.n_unique(ORDER) else None

    new = rows.filter(IS_SALE & ~replaced(rows, pl.concat([history.rows, judged.rows])))
    if repeats_much or (new["time"] <= last).sum() >= MUCH * len(rows):  # it covers the same days
        own = pl.concat([again.filter(~replaced(again, history.rows)), new]).filter(IS_SALE)
        return window_start(known["time"], own["time"])
    return None


def _unchanged(rows: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The rows of the orders that `known` has just so. Format 1 kept no status."""
    same, status = ["time", "user_id", "item_id", "quantity", "void"], pl.col("status")
    changed = rows.join(known, on=[*same, "status"], how="anti", nulls_equal=True)
    changed = changed.join(known.filter(status.is_null()), on=same, how="anti", nulls_equal=True)
    return rows.join(changed, on=ORDER, how="anti", nulls_equal=True)
