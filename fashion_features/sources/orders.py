"""Order lines, from Shopify's order CSV or a plain table."""

from datetime import UTC, datetime, timedelta

import polars as pl

from fashion_features.sources.config import OrdersConfig
from fashion_features.sources.files.cells import Kind
from fashion_features.sources.matching import match_items
from fashion_features.sources.reading import Reading
from fashion_features.sources.table import Column, read_table
from fashion_features.sources.users import Customers
from storage.schemas import TABLES, conform

SHOPIFY = {
    "order": Column(("Name",), "id", required=True),
    "user": Column(("Email",), "id"),
    "time": Column(("Created at",), "time", required=True),
    "code": Column(("Lineitem sku",), "id"),
    "name": Column(("Lineitem name",), required=True),
    "price": Column(("Lineitem price",), "number"),
    "quantity": Column(("Lineitem quantity",), "number"),
    "discount": Column(("Lineitem discount",), "number"),
    "status": Column(("Financial Status",)),
    "cancelled": Column(("Cancelled at", "Canceled at")),
    "total": Column(("Total",), "number"),
    "refunded": Column(("Refunded Amount",), "number"),
}
KINDS: dict[str, Kind] = {"time": "time", "price": "number", "quantity": "number", "status": "label"}
VOID = (
    r"(?i)^(?:wc-)?(?:fully[ _-]|order )?(?:cancel|refund|void|expired|failed|returned|storn)"
    r"|キャンセル|取消|^(?:全額)?返[金品]"
)
EARLIEST = datetime(1990, 1, 1)


def read_orders(
    reading: Reading,
    table: OrdersConfig,
    customers: Customers,
    items: pl.DataFrame,
    known: pl.DataFrame | None,
) -> tuple[pl.DataFrame, pl.Series]:
    """The lines that count, and the orders that they replace in the store."""
    rows = _plain(reading, table) if table.columns() else _shopify(reading, table)
    rows = rows.with_columns(
        user_id=customers.ids(rows["user"], table.user), order=customers.hide(rows["order"], "@")
    )
    latest = datetime.now(UTC).replace(tzinfo=None) + timedelta(days=366)
    rows = reading.drop(rows, pl.col("time").is_null(), "the line has no date")
    rows = reading.drop(
        rows, ~pl.col("time").is_between(EARLIEST, latest), "the date is before 1990 or far ahead"
    )
    timezone = reading.config.spelled(table).timezone or "UTC"
    day = pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone(timezone).dt.date()
    rows = rows.with_columns(order_id=pl.coalesce("order", pl.format("{}/{}", "user_id", day)))
    rows = _newest(
        reading.drop(rows, pl.col("order_id").is_null(), "the line has neither order nor customer")
    )

    is_forgotten = pl.col("user_id").is_in(customers.forgotten.users).fill_null(False)
    is_return = ((pl.col("quantity") <= 0) | (pl.col("price") < 0)).fill_null(False)
    is_void = pl.col("void") | is_forgotten | is_return
    lines = match_items(reading, rows.filter(~is_void), items, known)
    lines = lines.with_columns(pl.col("quantity").fill_null(1).ceil().clip(upper_bound=1e9))
    # An order none of whose lines could be read tonight stays as the store has it.
    order_ids = pl.concat([lines["order_id"], rows.filter(is_void)["order_id"]]).unique(maintain_order=True)
    return conform(lines, TABLES["order_lines"]), order_ids


def _shopify(reading: Reading, table: OrdersConfig) -> pl.DataFrame:
    rows = reading.drop(
        read_table(reading, table, SHOPIFY), pl.col("order").is_null(), "the line has no order"
    )
    rows = _filled(rows, "user", "time", "status", "cancelled", "total", "refunded")
    is_refunded = (pl.col("refunded") >= pl.col("total")) & (pl.col("total") > 0)
    discount = (pl.col("discount") / pl.col("quantity")).fill_nan(None).fill_null(0)
    return rows.with_columns(
        price=(pl.col("price") - discount).round(4).clip(lower_bound=0),
        void=(
            pl.col("cancelled").is_not_null() | pl.col("status").str.contains(VOID) | is_refunded
        ).fill_null(False),
    )


def _plain(reading: Reading, table: OrdersConfig) -> pl.DataFrame:
    columns = {
        key: Column(names, KINDS.get(key, "id"), required=True) for key, names in table.columns().items()
    }
    rows = read_table(reading, table, columns)
    absent = {
        "order": pl.String,
        "user": pl.String,
        "status": pl.String,
        "price": pl.Float64,
        "quantity": pl.Float64,
    }
    rows = rows.with_columns(
        pl.lit(None, kind).alias(key) for key, kind in absent.items() if key not in columns
    )
    rows = _filled(rows, *(key for key in ("user", "time", "status") if key in columns and table.order))
    return rows.with_columns(
        code="item", name="item", void=pl.col("status").str.contains(VOID).fill_null(False)
    )


def _filled(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """What holds for a whole order is often written on its first line only."""
    firsts = {
        key: pl.col(key).drop_nulls().first().over("file", "order") for key in keys if rows[key].has_nulls()
    }
    return rows.with_columns(
        pl.col(key).fill_null(pl.when(pl.col("order").is_not_null()).then(first))
        for key, first in firsts.items()
    )


def _newest(rows: pl.DataFrame) -> pl.DataFrame:
    """Where exports overlap, an order is as the last file has it. A customer's day may span two files."""
    if rows["file"].n_unique() <= 1:
        return rows
    piece = pl.when(pl.col("order").is_null()).then(pl.col("code"))
    return rows.filter(pl.col("file") == pl.col("file").last().over("order_id", piece))
