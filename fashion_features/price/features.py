"""DeepFMP's price features of a user, a top and a bottom, as they stood before a moment."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fashion_features.price.statistics import PIECES, item_prices
from fashion_features.price.timeline import History, codes, distinct, joint, moments

_SPREAD = ("mean", "std")
_OF_ITEM = (
    "price",
    *(f"{group}_{name}" for group in ("category", "brand", "user_brand") for name in _SPREAD),
)
# What the question fixes, and what follows each candidate.
QUERY_FEATURES = (
    *(f"user_{piece}_{name}" for piece in PIECES for name in _SPREAD),
    *(f"top_{name}" for name in _OF_ITEM),
)
CANDIDATE_FEATURES = (*(f"bottom_{name}" for name in _OF_ITEM), "combo_price")
FEATURES = QUERY_FEATURES + CANDIDATE_FEATURES


class PriceFeatures:
    """Items are rows of the items table, and users are places in `users` (or UNKNOWN). Unknown is NaN."""

    def __init__(self, tables: Mapping[str, pl.DataFrame]) -> None:
        items, own = tables["items"], tables["user_brand_prices"]
        self.users = distinct(tables["purchases"]["user_id"])
        self.listed = item_prices(items, tables["item_changes"])

        categories, brands = distinct(items["category"]), distinct(items["brand"])
        self._category, self._brand = codes(items["category"], categories), codes(items["brand"], brands)
        self._brands = len(brands)
        self._by_category = _spreads(tables["category_prices"], "category", categories)
        self._by_brand = _spreads(tables["brand_prices"], "brand", brands)
        self._by_user = [
            _spreads(tables["user_prices"].filter(piece=piece), "user_id", self.users) for piece in PIECES
        ]
        keys = joint(codes(own["user_id"], self.users), codes(own["brand"], brands), len(brands))
        self._by_user_and_brand = History(keys, moments(own["time"]), own.select(_SPREAD).to_numpy())

    def of_user(self, users: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(..., piece, 2): the mean and deviation of the user's recent tops, bottoms and both together."""
        return np.stack([history.before(users, times) for history in self._by_user], axis=-2)

    def of_pairs(
        self, users: np.ndarray, tops: np.ndarray, bottoms: np.ndarray, times: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each of FEATURES. The arguments broadcast: give (n, 1) questions and (n, k) bottoms for lists."""
        usual = self.of_user(users, times)
        top, bottom = self._of_item(users, tops, times), self._of_item(users, bottoms, times)
        columns = [usual[..., piece, which] for piece in range(len(PIECES)) for which in range(2)]
        return dict(zip(FEATURES, [*columns, *top, *bottom, top[0] + bottom[0]], strict=True))

    def _of_item(self, users: np.ndarray, items: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        brands = self._brand[items]
        spreads = (
            self._by_category.before(self._category[items], times),
            self._by_brand.before(brands, times),
            self._by_user_and_brand.before(joint(users, brands, self._brands), times),
        )
        return [
            self.listed.before(items, times),
            *(pair[..., which] for pair in spreads for which in range(2)),
        ]


def _spreads(table: pl.DataFrame, key: str, vocabulary: pl.Series) -> History:
    return History(codes(table[key], vocabulary), moments(table["time"]), table.select(_SPREAD).to_numpy())
