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
        """Some items lack their photo, text or price. In some lists all are new, or have only a photo.

        Being new is hidden list by list, so that how well new items really sell is still learned.
        """
        image, text, price = rng.random((3, *rows.shape), np.float32) >= chance
        luck = rng.random((len(rows), 1))
        known, described = luck >= 2 * chance, luck >= chance
        masks = known, image | ~described, text & described, price & described
        return cls(*(np.where(mask, rows, UNKNOWN) for mask in masks))


class Lists(NamedTuple):
    """n lists of k pairs. What a list shares has the shape (n, 1), and the side that varies (n, k)."""

    users: np.ndarray
    times: np.ndarray
    top: Side
    bottom: Side

    def side(self, name: str) -> Side:
        return self.top if name == "top" else self.bottom
