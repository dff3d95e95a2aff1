"""What may be recommended with what. Single answers and the export both go by these rules."""

from collections.abc import Collection, Iterable

import numpy as np
import polars as pl

from fashion_features.price.pieces import Pieces
from storage.schemas import SLOTS

WEARABLE = tuple(slot for slot in SLOTS if slot != "other")
BODIES = (("top", "bottom"), ("full-body",))  # an outfit has one of these
ANYONE = "any"


def can_score(pieces: Pieces | None, slots: Collection[str]) -> bool:
    if pieces is None:
        return True
    held = set(slots)
    return held <= {*pieces.upper, *pieces.lower} and all(held & set(side) for side in pieces)


def missing_slots(pieces: Pieces | None, held: Collection[str]) -> list[str]:
    """Those that the model can add to an outfit, and that the outfit has room for."""
    taken = set(held)
    for body, other in (BODIES, BODIES[::-1]):
        if set(held) & set(body):
            taken |= set(other)
    if pieces is None:
        return [slot for slot in WEARABLE if slot not in taken]
    lacking = [slot for side in pieces if not set(held) & set(side) for slot in side]
    return [slot for slot in lacking if slot not in taken and can_score(pieces, [*held, slot])]


def eligible(
    items: pl.DataFrame, slots: Collection[str], audiences: Iterable[str], max_price: float | None = None
) -> np.ndarray:
    """The rows that suit an outfit for these audiences. An unknown price is not known to be low enough."""
    audience = pl.col("audience").fill_null(ANYONE)
    conditions = [pl.col("available"), pl.col("slot").is_in(list(slots))]
    conditions += [audience.is_in([wanted, ANYONE]) for wanted in set(audiences) - {ANYONE, None}]
    if max_price is not None:
        conditions.append(pl.col("price") <= max_price)
    return np.flatnonzero(items.select(pl.all_horizontal(conditions).fill_null(False)).to_series())
