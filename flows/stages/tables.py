"""The table stages: today's export joins the store's history, and the price statistics follow from both."""

from contextlib import suppress

import polars as pl

from fashion_features import history
from fashion_features.baskets import purchases_and_outfits
from fashion_features.price import price_tables
from fashion_features.splits import split_outfits
from flows.refresh import Refresh
from flows.stages.encoding import has_vectors
from flows.stages.reading import photo_keys
from storage.errors import DamageError
from storage.writer import now


def build_tables(run: Refresh) -> None:
    items = _items(run)
    order_lines = _order_lines(run, items)
    purchases, outfits = purchases_and_outfits(order_lines, run.export.outfits, items)
    outfits, splits = split_outfits(outfits, run.config.split)
    run.tables |= {
        "items": items,
        "item_changes": history.with_changes(run.history("item_changes"), items, now()),
        "photos": history.with_retired_photos(run.tables["photos"], run.history("photos"), items),
        "order_lines": order_lines,
        "purchases": purchases,
        "outfits": outfits,
        "splits": splits,
        "questions": run.export.questions,
        "rejected": pl.concat(run.rejected.values()),
    }


def compute_prices(run: Refresh) -> None:
    run.tables |= price_tables(run.tables)


def _items(run: Refresh) -> pl.DataFrame:
    today = run.export.items.with_columns(
        *run.tables["texts"].select("text", "text_key", "raw_text_key"),
        photo_keys(run.export.items["image"], run.tables["photos"]),
    )
    items = history.with_retired(today, run.history("items"))
    return items.with_columns(
        has_image=has_vectors(run, "image", items["image_key"]),
        has_text=has_vectors(run, "text", items["text_key"]),
        has_price=pl.col("price").is_not_null(),
    )


def _order_lines(run: Refresh, items: pl.DataFrame) -> pl.DataFrame:
    known, store, orders = run.history("order_lines"), run.writer.store, run.config.source.orders
    if orders and run.last and not run.rebuild and (newest := store.snapshot_ids()[-1]) != run.last.id:
        with suppress(DamageError):
            undone = store.snapshot(newest).table("order_lines").join(items, on="item_id", how="semi")
            known = history.with_undone_orders(known, undone, run.export)
    return history.merge_orders(known, run.export, by_day=bool(orders and orders.user and not orders.order))
