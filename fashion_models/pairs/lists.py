"""Lists of pairs that share a user, a moment and one of their pieces."""

from typing import NamedTuple, Self

import numpy as np

from fashion_features.price.timeline import UNKNOWN


class Side(NamedTuple):
    """The tops or the bottoms of some lists: for each way of knowing an item, its row or UNKNOWN."""

    rows: np.ndarray  # its ids, traits and sales
    image: np.ndarray
    text: np.ndarray
    price: np.ndarray

    @classmethod
    def whole(cls, rows: np.ndarray) -> Self:
        return cls(rows, rows, rows, rows)

    @classmethod
    def partly_hidden(cls, rows: np.ndarray, chance: float, rng: np.random.Generator) -> Self:
        """Some lack their photo, text or price; and some of a list's shared pieces have only a photo."""
        shown = rng.random((4, *rows.shape), np.float32) >= chance
        known = shown[0] | (rows.shape[1] > 1)
        masks = known, shown[1] | ~known, shown[2] & known, shown[3] & known
        return cls(*(np.where(mask, rows, UNKNOWN) for mask in masks))


class Lists(NamedTuple):
    """n lists of k pairs. What a list shares has the shape (n, 1), and the side that varies (n, k)."""

    users: np.ndarray
    times: np.ndarray
    top: Side
    bottom: Side

    def side(self, name: str) -> Side:
        return self.top if name == "top" else self.bottom
