"""Lists of pairs that share a user, a moment and one of their pieces."""

from typing import NamedTuple, Self

import numpy as np

from fashion_features.vocabulary import UNKNOWN


class Side(NamedTuple):
    """The tops or the bottoms of some lists: for each way of knowing an item, its row or UNKNOWN."""

    rows: np.ndarray  # its id, brand, category and colour
    record: np.ndarray  # what it and its product have done: sales, buyers and company
    image: np.ndarray
    text: np.ndarray
    price: np.ndarray

    @classmethod
    def whole(cls, rows: np.ndarray) -> Self:
        return cls(rows, rows, rows, rows, rows)

    @classmethod
    def partly_hidden(cls, rows: np.ndarray, chance: float, rng: np.random.Generator) -> Self:
        """Some items seem new, or lack their photo, text or price. In some lists they have only a photo."""
        record, image, text, price = rng.random((4, *rows.shape), np.float32) >= chance
        known = rng.random((len(rows), 1)) >= chance
        masks = known, record & known, image | ~known, text & known, price & known
        return cls(*(np.where(mask, rows, UNKNOWN) for mask in masks))

    def rows_for(self, trait: str) -> np.ndarray:
        return self.record if trait in ("item", "product") else self.rows


class Lists(NamedTuple):
    """n lists of k pairs. What a list shares has the shape (n, 1), and the side that varies (n, k)."""

    users: np.ndarray
    times: np.ndarray
    top: Side
    bottom: Side

    def side(self, name: str) -> Side:
        return self.top if name == "top" else self.bottom
