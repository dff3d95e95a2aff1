"""Which known rows of the table `order_rows` a newer export replaces."""

from datetime import datetime, timedelta

import polars as pl

from fashion_features.sources.orders import IS_CREDIT, IS_SALE, ORDER

SEASON = timedelta(days=30)  # after so long, a number with other items is another order
FEWEST_CUSTOMERS = 3  # so many do not all buy the same again by chance
_NUMBER = pl.col("number").str.strip_chars_start("#0")  # a spreadsheet drops the zeros
_LINE = ["line", "credit", "repeat"]
_CONTENT = ["time", "line", "quantity", "price", "void"]


def replaced(
    old: pl.DataFrame, new: pl.DataFrame, previous: pl.Expr | bool = False, resettled: bool = False
) -> pl.Series:
    """A mark for each row of `old`.

    `previous` marks the rows that `new` would hold if it were a rolling export. With `resettled`, the
    settings that read numbers, customers or dates have changed since they were read.
    """
    places = pl.int_range(len(old), eager=True)
    old, new = old.with_columns(row=places, previous=previous), _indexed(new)
    is_near = pl.col("time").is_in(new["time"].implode()) | _NUMBER.is_in(new["number"].implode())
    old = _indexed(old.filter(is_near | pl.col("previous")))
    if old.is_empty() or new.is_empty():
        return places < 0

    links = _same_orders(old, new, resettled)
    versions = links.join(new.rename({"order": "newer"}), on="newer")  # the new rows, by their old order
    restated = old.join(versions, on=["order", *_LINE], nulls_equal=True, suffix="_new")
    absent = old.filter("previous", ~IS_CREDIT).join(links, on="order", how="anti")
    fresh = new.filter(~IS_CREDIT, ~pl.col("row").is_in(restated["row_new"].implode()))
    twins = absent.filter(pl.col("number").is_null()).join(fresh, on=["user_id", "line"], suffix="_new")
    repeated = restated.filter(
        IS_SALE, *(pl.col(key).eq_missing(pl.col(f"{key}_new")) for key in ("status", "time"))
    )
    start = window_start(absent.join(twins, on="row", how="anti")["time"], repeated["time"])

    if start:
        redated = _redated(twins, start, repeated["time"])
    else:
        share = twins["row"].n_unique() / max(old["previous"].sum(), 1)
        is_shifted = (
            share > 0.5 if resettled else share == 1 and twins["user_id"].n_unique() >= FEWEST_CUSTOMERS
        )
        redated = twins["row"].head(len(twins) * is_shifted)
    withdrawn = _withdrawn(old, versions, start, new["time"].sort()[0])
    return places.is_in(pl.concat([restated["row"], withdrawn, redated]).implode())


def contradicted(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """The rows of `old` that `new` would replace by something else."""
    return old.filter(replaced(old, new)).join(new, on=_CONTENT, how="anti", nulls_equal=True)


def window_start(lacking: pl.Series, held: pl.Series) -> datetime | None:
    """From when on an export holds every order, given the times of known rows that it lacks and holds."""
    later = held.filter(held > lacking.max()) if len(lacking) else held
    return later.sort()[0] if len(later) else None


def _indexed(rows: pl.DataFrame) -> pl.DataFrame:
    rows = rows if "row" in rows.columns else rows.with_columns(row=pl.int_range(pl.len()))
    return (
        rows.with_columns(_NUMBER, credit=IS_CREDIT)
        .sort("void", descending=True, maintain_order=True)
        .with_columns(order=pl.col("row").min().over(ORDER))
        .with_columns(repeat=pl.col("row").cum_count().over("order", "line", "credit"))
    )


def _same_orders(old: pl.DataFrame, new: pl.DataFrame, resettled: bool) -> pl.DataFrame:
    """Pairs of an `order` and its `newer` version, and whether both are `numbered`."""
    old, new = (
        rows.group_by("order", *ORDER).agg(
            lines=pl.col("line").filter(~IS_CREDIT).unique().sort(), sold=IS_SALE.any()
        )
        for rows in (old, new)
    )

    def pairs(first: pl.DataFrame, second: pl.DataFrame, key: list[str], fits: pl.Expr) -> pl.DataFrame:
        joined = first.join(second, on=key, suffix="_new", coalesce=False).filter(fits)
        numbered = pl.col("number").is_not_null() & pl.col("number_new").is_not_null()
        return joined.select("order", newer="order_new", numbered=numbered)

    def equal(key: str) -> pl.Expr:
        return pl.col(key) == pl.col(f"{key}_new")

    # At one moment, the number or the customer is the same, and the other is too or was not named.
    same = pl.concat(
        pairs(old, new, ["time", key], equal(other).fill_null(True))
        for key, other in (("number", "user_id"), ("user_id", "number"))
    )
    # A corrected order has left its old place, and keeps its number and what it held.
    left = old.filter("sold").join(same, on="order", how="anti")
    came = new.join(same, left_on="order", right_on="newer", how="anti")
    gap = pl.col("time_new") - pl.col("time")
    overlaps = pl.col("lines").list.set_intersection("lines_new").list.len() > 0
    is_corrected = (equal("lines") & (equal("user_id").fill_null(True) | equal("time"))) | (
        overlaps & equal("user_id") & (gap.abs() < SEASON)
    )
    is_return = ~pl.col("sold_new") & (gap > timedelta())  # an event of its own, beside the sale
    found = [same, pairs(left, came, ["number"], is_corrected & ~is_return)]
    if resettled:
        found.append(pairs(left, came, ["time", "lines"], pl.lit(True)))
    return pl.concat(found).unique()


def _withdrawn(
    old: pl.DataFrame, versions: pl.DataFrame, start: datetime | None, first: datetime
) -> pl.Series:
    """The lines that an order's new version leaves out, if that version is the whole order.

    It is not if it only gives some lines another status, or has a line that matches no item and may be any.
    """
    known = old.select("order", "line", known=True).unique()
    is_added = IS_SALE & pl.col("known").is_null()
    about = (
        versions.join(known, on=["order", "line"], how="left")
        .group_by("order")
        .agg(
            pl.col("numbered", "known").any(),
            items=pl.col("item_id").filter(~IS_CREDIT),
            statuses=pl.col("status").filter(IS_SALE),
            adds=is_added.any(),
            unmatched=(is_added & pl.col("item_id").is_null()).any(),
        )
    )
    status, time = pl.col("status"), pl.col("time")
    in_window = time >= start if start else pl.lit(False)
    is_whole = (pl.col("statuses").list.len() > 0) & ~pl.col("unmatched")
    is_whole &= status.is_in("statuses").fill_null(True) | pl.col("adds") | in_window
    # Without numbers, a customer's other purchases of the day may come in another export.
    is_whole &= pl.col("numbered") | pl.col("known") | (pl.col("previous") & (time > first))
    is_restated = status.is_null() & pl.col("item_id").is_in("items")  # format 1 kept only the line's item
    return old.join(about, on="order").filter(~IS_CREDIT, is_whole | is_restated)["row"]


def _redated(twins: pl.DataFrame, start: datetime, repeated: pl.Series) -> pl.Series:
    """Without a number, a line that has vanished while its twin has appeared was given another date.

    But if it has only left the window, and the twin is among the newest, the customer has bought it again.
    """
    inside = twins.filter(pl.col("time") >= start)
    backdated = twins.filter(pl.col("time_new") < repeated.max()).join(inside, on="row_new", how="anti")
    return pl.concat([inside["row"], backdated["row"]])
