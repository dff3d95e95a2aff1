"""The two layouts of an order file, Shopify's and a plain table, as rows with the same columns."""

import polars as pl

from fashion_features.sources.config import OrdersConfig
from fashion_features.sources.reading import Reading
from fashion_features.sources.table import Column, read_table
from fashion_features.sources.tabular.cells import Kind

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
RETURNED = r"(?i)^(?:wc-)?returned|^返品"


def read_order_rows(reading: Reading, table: OrdersConfig) -> pl.DataFrame:
    return _plain(reading, table) if table.columns() else _shopify(reading, table)


def _shopify(reading: Reading, table: OrdersConfig) -> pl.DataFrame:
    rows = reading.drop(
        read_table(reading, table, SHOPIFY), pl.col("order").is_null(), "the line has no order"
    )
    rows = _filled(rows, "user", "status", "cancelled", "total", "refunded")
    is_refunded = (pl.col("refunded") >= pl.col("total")) & (pl.col("total") > 0)
    discount = (pl.col("discount") / pl.col("quantity")).fill_nan(None).fill_null(0)
    return rows.with_columns(
        price=(pl.col("price") - discount).round(4).clip(lower_bound=0),
        status=pl.lit(""),  # it is the whole order's, and says nothing of one line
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
    rows, status = _filled(rows, "user") if table.order else rows, pl.col("status")
    if table.order and table.status:
        # The status is the order's, not its first line's, where every order has it there and nowhere else.
        is_first = pl.struct("file", "order", "time").is_first_distinct()
        is_the_orders = (is_first == status.is_not_null()).all().over("file")
        spread = pl.when(~status.str.contains(RETURNED)).then(status).first().over("file", "order", "time")
        rows = rows.with_columns(status.fill_null(pl.when(is_the_orders).then(spread)))
    return rows.with_columns(
        status.str.to_lowercase().fill_null(""),
        code="item",
        name="item",
        void=status.str.contains(VOID).fill_null(False),
    )


def _filled(rows: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """What holds for a whole order, as its time does, is often written on its first line only."""

    def filled(key: str, *group: str) -> pl.Expr:
        nearest = pl.col(key).forward_fill().backward_fill().over("file", "order", *group)
        return pl.col(key).fill_null(pl.when(pl.col("order").is_not_null()).then(nearest))

    rows = rows.with_columns(filled("time")) if rows["time"].has_nulls() else rows
    return rows.with_columns(filled(key, "time") for key in keys if rows[key].has_nulls())
