"""Telling a broken export from a day's ordinary changes."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from pathlib import Path
from time import time
from typing import TypedDict

import polars as pl

from storage.errors import UserError

FEW = 2  # so few may vanish from the smallest catalogue


class Tally(TypedDict):
    rows: int
    rejected: int


def export_ages(files: Iterable[Path]) -> dict[str, float | None]:
    """Hours since each file was written; None for one that is gone."""
    return {
        str(file): round((time() - file.stat().st_mtime) / 3600, 4) if file.exists() else None
        for file in files
    }


def refuse_stale(files: Iterable[Path], max_age: timedelta | None) -> None:
    if max_age is None:
        return
    for file in files:
        age = timedelta(seconds=time() - file.stat().st_mtime)
        if age > max_age:
            raise UserError(
                f"{file} is stale: it was written {in_words(age)} ago, and [source] max_age is "
                f"{in_words(max_age)}. Check the job that exports it. The store is unchanged."
            )


def in_words(age: timedelta) -> str:
    for unit, seconds in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if age.total_seconds() >= 2 * seconds:
            return f"{round(age.total_seconds() / seconds, 1):g} {unit}"
    return f"{age.total_seconds():.0f} seconds"


def vanished_items(before: pl.DataFrame, today: pl.DataFrame, share: float) -> list[str]:
    listed = before.filter(~pl.col("retired")).select("item_id")
    gone = listed.join(today.select("item_id"), on="item_id", how="anti", maintain_order="left")
    return _large_loss(gone["item_id"], len(listed), share, "items have vanished")


def vanished_values(
    before: pl.DataFrame, today: pl.DataFrame, column: str, noun: str, share: float
) -> list[str]:
    """Of the items that are still listed and had a value in `column`, too many have none."""
    had = before.filter(pl.col(column).is_not_null()).select("item_id")
    still = today.select("item_id", column).join(had, on="item_id", how="semi", maintain_order="left")
    lost = still.filter(pl.col(column).is_null())["item_id"]
    return _large_loss(lost, len(still), share, f"items have lost their {noun}")


def vanished_rows(before: int, today: int, noun: str, share: float) -> list[str]:
    return [f"{noun} fell from {before:,} to {today:,}"] if _is_large(before - today, before, share) else []


def newly_rejected(before: Mapping[str, Tally], today: Mapping[str, Tally], share: float) -> list[str]:
    """For each kind of row, the rejections beyond those that the last snapshot's rate would give."""
    reasons = []
    for kind in sorted(today.keys() & before.keys()):
        rejected, rows = today[kind]["rejected"], today[kind]["rows"]
        rate = before[kind]["rejected"] / max(before[kind]["rows"], 1)
        if rejected - rate * rows > max(share * rows, FEW):
            reasons.append(
                f"{rejected:,} of {rows:,} {kind} are rejected ({rejected / rows:.0%}, from {rate:.0%})"
            )
    return reasons


def _large_loss(item_ids: pl.Series, total: int, share: float, what: str) -> list[str]:
    if not _is_large(len(item_ids), total, share):
        return []
    return [
        f"{len(item_ids):,} of {total:,} {what} ({len(item_ids) / total:.0%}; the first is {item_ids[0]!r})"
    ]


def _is_large(lost: int, total: int, share: float) -> bool:
    return lost > share * total and (lost > FEW or lost == total)
