"""Sale prices with dates."""

from datetime import UTC, datetime, timedelta

import polars as pl


def price_now() -> pl.Expr:
    """`sale_price` from `sale_from` to `sale_to`, else `price`. An end with no time includes its day."""
    now, end = datetime.now(UTC).replace(tzinfo=None), pl.col("sale_to")
    end = pl.when(end == end.dt.truncate("1d")).then(end + timedelta(days=1)).otherwise(end)
    is_on = (pl.col("sale_from") <= now).fill_null(True) & (end > now).fill_null(True)
    # Feed tools write a sale price of 0 for none.
    return pl.coalesce(pl.when(is_on & (pl.col("sale_price") > 0)).then("sale_price"), "price")
