"""Noticing that an export has stopped arriving."""

from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path

import polars as pl

from fashion_features.sources.config import SourceConfig
from fashion_features.sources.data import SourceData
from fashion_features.sources.files import SourceFile, series, written
from storage.errors import UserError
from storage.writer import now

USUAL_MAX_AGE = timedelta(days=4)  # a long weekend may pass without an export
SEASON = timedelta(days=90)


def export_ages(files: Iterable[Path]) -> dict[str, float | None]:
    """Hours since each file was written; None for one that is gone."""
    hour = timedelta(hours=1)
    return {str(file): round((now() - written(file)) / hour, 4) if file.exists() else None for file in files}


def stale_exports(ages: dict[str, float | None], source: SourceConfig) -> list[str]:
    """A benchmark set never grows stale."""
    limit = source.max_age or (USUAL_MAX_AGE if source.products else timedelta.max)
    return [file for file, age in ages.items() if age and timedelta(hours=age) > limit]


def refuse_stale(files: Iterable[Path], max_age: timedelta | None) -> None:
    for file in files if max_age else ():
        if max_age and (age := now() - written(file)) > max_age:
            raise UserError(
                f"{file} is stale: it was written {in_words(age)} ago, and [source] max_age is "
                f"{in_words(max_age)}. Check the job that exports it. The live snapshot stays."
            )


def stopped_exports(
    data: SourceData, source: SourceConfig, known: Sequence[SourceFile], lines: pl.DataFrame, scheduled: bool
) -> list[str]:
    """Files that were old from the start are a data set and no shop's, unless a schedule expects new ones."""
    limit, reasons = source.max_age or USUAL_MAX_AGE, []
    orders = [order.file for order in data.orders[-1:]]
    for file in (*data.product_files[-1:], *orders):
        was_fresh = (
            old.first_read - old.written < limit for old in known if series(old.name) == series(file.name)
        )
        if not (scheduled or any(was_fresh)):
            continue
        age, unchanged = now() - written(source.path / file.name), now() - file.written
        if age > limit:
            reasons.append(f"{file.name} is stale, since it was written {in_words(age)} ago")
        elif file in orders and unchanged > max(limit, 2 * _longest_pause(lines)):
            reasons.append(f"{file.name} is stale, since it has been the same for {in_words(unchanged)}")
    hint = ' (for exports that are rarer, set [source] max_age to a longer time or to "never")'
    return [reason + hint * (reason is reasons[-1]) for reason in reasons]


def in_words(age: timedelta) -> str:
    for unit, seconds in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if age.total_seconds() >= 2 * seconds:
            return f"{round(age.total_seconds() / seconds, 1):g} {unit}"
    return f"{age.total_seconds():.0f} seconds"


def _longest_pause(lines: pl.DataFrame) -> timedelta:
    """Between the orders of the last season: a small shop has quiet weeks."""
    time = pl.col("time")
    return lines.select(time.filter(time > time.max() - SEASON).sort().diff().max()).item() or timedelta()
