"""DeepFMP's price features of a user, a top and a bottom, as they stood before a moment."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fashion_features.price.statistics import PIECES, item_prices
from fashion_features.price.timeline import TimeSeries, moments
from fashion_features.vocabulary import UNKNOWN, codes, distinct, joint

_SPREAD = ("mean", "std")
_GROUPS = ("category", "brand", "user_brand")
_OF_ITEM = ("price", *(f"{group}_{name}" for group in _GROUPS for name in _SPREAD))
FEATURES = {  # by what they describe
    "user": tuple(f"user_{piece}_{name}" for piece in PIECES for name in _SPREAD),
    "top": tuple(f"top_{name}" for name in _OF_ITEM),
    "bottom": tuple(f"bottom_{name}" for name in _OF_ITEM),
    "pair": ("combo_price",),
}


class PriceFeatures:
    """Items are rows of the items table, and users are places in `users`. Either may be UNKNOWN."""

    def __init__(self, tables: Mapping[str, pl.DataFrame]) -> None:
        items, own = tables["items"], tables["user_brand_prices"]
        self.users = distinct(tables["purchases"]["user_id"])
        self.listed = item_prices(items, tables["item_changes"])

        categories, brands = distinct(items["category"]), distinct(items["brand"])
        self._category = np.append(codes(items["category"], categories), UNKNOWN)
        self._brand = np.append(codes(items["brand"], brands), UNKNOWN)
        self._brands = len(brands)
        self._by_category = _spreads(tables["category_prices"], "category", categories)
        self._by_brand = _spreads(tables["brand_prices"], "brand", brands)
        self._by_user = [
            _spreads(tables["user_prices"].filter(piece=piece), "user_id", self.users) for piece in PIECES
        ]
        keys = joint(codes(own["user_id"], self.users), codes(own["brand"], brands), len(brands))
        self._by_user_and_brand = TimeSeries(keys, moments(own["time"]), own.select(_SPREAD).to_numpy())

    def of_user(self, users: np.ndarray, times: np.ndarray) -> np.ndarray:
        """(..., piece, 2): the mean and deviation of the user's recent tops, bottoms and both together."""
        return np.stack([history.before(users, times) for history in self._by_user], axis=-2)

    def of_pairs(
        self, users: np.ndarray, tops: np.ndarray, bottoms: np.ndarray, times: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each of FEATURES, NaN where unknown. The arguments broadcast: (n, 1) tops, (n, k) bottoms."""
        usual = self.of_user(users, times)
        top, bottom = self._of_item(users, tops, times), self._of_item(users, bottoms, times)
        columns = [usual[..., piece, which] for piece in range(len(PIECES)) for which in range(2)]
        names = [name for group in FEATURES.values() for name in group]
        return dict(zip(names, [*columns, *top, *bottom, top[0] + bottom[0]], strict=True))

    def _of_item(self, users: np.ndarray, items: np.ndarray, times: np.ndarray) -> list[np.ndarray]:
        brands = self._brand[items]
        spreads = (
            self._by_category.before(self._category[items], times),
            self._by_brand.before(brands, times),
            self._by_user_and_brand.before(joint(users, brands, self._brands), times),
        )
        return [self.listed.before(items, times), *np.moveaxis(np.concatenate(spreads, -1), -1, 0)]


def _spreads(table: pl.DataFrame, key: str, vocabulary: pl.Series) -> TimeSeries:
    return TimeSeries(codes(table[key], vocabulary), moments(table["time"]), table.select(_SPREAD).to_numpy())
