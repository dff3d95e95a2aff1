"""What the default preset knows beyond the paper's features. Each signal counts only earlier events."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from fashion_features.price.sales import Sales, day_length
from fashion_features.price.timeline import Timeline, joint, moments
from fashion_models.catalogue import MODALITIES
from fashion_models.pairs.lists import Lists
from fashion_models.pairs.past import SIDES, Past

Columns = Iterator[np.ndarray]
OTHER = {"top": "bottom", "bottom": "top"}


class Signal:
    """Numbers about the user, about either piece, and about the pair: as many of each as `widths` says."""

    widths: ClassVar[tuple[int, int, int]]

    def __init__(self, past: Past, sketches: Mapping[str, np.ndarray]) -> None:
        self.past = past
        self.sketches = sketches

    def of(self, group: str, lists: Lists) -> Columns:
        if group in SIDES:
            return self.of_piece(lists, group)
        return self.of_user(lists) if group == "user" else self.of_pair(lists)

    def of_user(self, lists: Lists) -> Columns:
        return iter(())

    def of_piece(self, lists: Lists, side: str) -> Columns:
        return iter(())

    def of_pair(self, lists: Lists) -> Columns:
        return iter(())


class RecentSales(Signal):
    """A piece's and its product's share of sales over several windows, and how long they have sold."""

    WINDOWS: ClassVar = {"item": (1, 3, 7, 30, 365), "product": (3, 30, 365)}
    widths = (1, 12, 0)

    def __init__(self, past: Past, sketches: Mapping[str, np.ndarray]) -> None:
        super().__init__(past, sketches)
        self._sales = {
            (side, trait): Sales(past.traits[trait][sold.rows], sold.times)
            for side, sold in past.purchases.items()
            for trait in self.WINDOWS
        }

    def of_user(self, lists: Lists) -> Columns:
        """How stale the figures are: the days since anything sold."""
        latest = np.maximum(*(self._sales[side, "item"].latest(lists.times) for side in SIDES))
        yield np.log(np.maximum((lists.times - latest) / day_length(latest), 1))

    def of_piece(self, lists: Lists, side: str) -> Columns:
        for trait, windows in self.WINDOWS.items():
            sales, keys = self._sales[side, trait], self.past.traits[trait][lists.side(side).rows]
            yield from np.moveaxis(np.log1p(1000 * sales.shares(keys, lists.times, windows)), -1, 0)
            first, last = sales.ages(keys, lists.times)
            yield np.nan_to_num(np.log(2 + first), nan=0)
            yield np.nan_to_num(1 / np.log(2 + last), nan=0)


class Likeness(Signal):
    """How alike the two pieces are."""

    TRAITS = ("brand", "colour")
    widths = (0, 0, 4)

    def of_pair(self, lists: Lists) -> Columns:
        for kind in MODALITIES:
            sketch = self.sketches[kind]
            yield _dot(sketch[getattr(lists.top, kind)], sketch[getattr(lists.bottom, kind)])
        for trait in self.TRAITS:
            top, bottom = (self.past.traits[trait][lists.side(side).rows] for side in SIDES)
            yield (top == bottom) & (top >= 0)


class Habits(Signal):
    """How like a piece is to what the user has bought before."""

    widths = (2, 9, 0)

    def __init__(self, past: Past, sketches: Mapping[str, np.ndarray]) -> None:
        super().__init__(past, sketches)
        self._tastes, self._counts = {}, {}
        for side, (users, rows, times) in past.purchases.items():
            self._tastes[side] = MeanSketches(users, times, rows, sketches)
            for trait, values in past.traits.items():
                self._counts[side, trait] = Timeline(joint(users, values[rows], len(values)), times)

    def of_user(self, lists: Lists) -> Columns:
        for side in SIDES:
            yield np.log1p(self._tastes[side].timeline.count(lists.users, lists.times))

    def of_piece(self, lists: Lists, side: str) -> Columns:
        piece, bought = lists.side(side), self._tastes[side].timeline.count(lists.users, lists.times)
        for trait, values in self.past.traits.items():
            same = self._counts[side, trait].count(
                joint(lists.users, values[piece.rows], len(values)), lists.times
            )
            yield np.sqrt(same / (bought + 1))
        for kind in MODALITIES:
            own = self.sketches[kind][getattr(piece, kind)]
            for taste in self._tastes[side], self._tastes[OTHER[side]]:
                yield _dot(own, taste.before(kind, lists.users, lists.times, prior=1))


class Company(Signal):
    """What pieces like these have been worn with, by anyone."""

    TRAITS = (
        ("product", "product"),
        ("brand", "brand"),
        ("category", "category"),
        ("colour", "colour"),
        ("brand", "product"),
        ("product", "brand"),
    )
    widths = (0, 0, 10)

    def __init__(self, past: Past, sketches: Mapping[str, np.ndarray]) -> None:
        super().__init__(past, sketches)
        pairs = past.pairs.filter(past.pairs["happened"] | (past.pairs["part"] == "train"))
        self._times, rows = moments(pairs["time"]), {side: pairs[side].to_numpy() for side in SIDES}
        traits = {(side, name): values[rows[side]] for side in SIDES for name, values in past.traits.items()}
        self._alone = {key: Timeline(values, self._times) for key, values in traits.items()}
        self._together = {
            (upper, lower): Timeline(self._key(traits["top", upper], traits["bottom", lower]), self._times)
            for upper, lower in self.TRAITS
        }
        self._partners = {
            side: MeanSketches(traits[side, "product"], self._times, rows[OTHER[side]], sketches)
            for side in SIDES
        }

    def of_pair(self, lists: Lists) -> Columns:
        traits = self.past.traits
        total = np.maximum(np.searchsorted(self._times, lists.times), 1)
        for upper, lower in self.TRAITS:
            top, bottom = traits[upper][lists.top.rows], traits[lower][lists.bottom.rows]
            seen = self._together[upper, lower].count(self._key(top, bottom), lists.times)
            share = self._alone["top", upper].count(top, lists.times) / total
            expected = share * self._alone["bottom", lower].count(bottom, lists.times)
            prior = 0.5 if upper == lower == "product" else 4
            yield np.log((seen + prior) / (expected + prior))
        for side in SIDES:
            products, other = traits["product"][lists.side(side).rows], lists.side(OTHER[side])
            for kind in MODALITIES:
                usual = self._partners[side].before(kind, products, lists.times, prior=20)
                yield _dot(usual, self.sketches[kind][getattr(other, kind)])

    def _key(self, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return joint(top, bottom, len(self.past.items))


class PriceGaps(Signal):
    """How far a piece's price lies from what the user usually pays, and from the other piece's."""

    widths = (0, 2, 2)

    def of_piece(self, lists: Lists, side: str) -> Columns:
        usual = self.past.prices.of_user(lists.users, lists.times)[..., SIDES.index(side), 0]
        return _gap(self.past.prices.listed.before(lists.side(side).price, lists.times), usual)

    def of_pair(self, lists: Lists) -> Columns:
        return _gap(*(self.past.prices.listed.before(lists.side(side).price, lists.times) for side in SIDES))


SIGNALS = {"sales": RecentSales, "likeness": Likeness, "habits": Habits, "company": Company}


class MeanSketches:
    """The mean sketch of the items in each key's events before a moment."""

    _UNIT = 4096  # sums of whole numbers are exact, so another key's later events change nothing

    def __init__(
        self, keys: np.ndarray, times: np.ndarray, rows: np.ndarray, sketches: Mapping[str, np.ndarray]
    ) -> None:
        self.timeline = Timeline(keys, times)
        self._sums = {}
        for kind, sketch in sketches.items():
            sums = np.rint(sketch[np.append(-1, rows[self.timeline.order])] * self._UNIT).astype(np.int32)
            self._sums[kind] = np.cumsum(sums, axis=0, out=sums)  # may wrap round; differences hold

    def before(self, kind: str, keys: np.ndarray, times: np.ndarray, prior: int) -> np.ndarray:
        """Drawn towards zero as if `prior` blank items were among them."""
        start, stop = self.timeline.span(keys, times)
        weights = (1 / (self._UNIT * (stop - start + prior))).astype(np.float32)
        return (self._sums[kind][stop] - self._sums[kind][start]).astype(np.float32) * weights[..., None]


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("...d,...d->...", first, second)


def _gap(price: np.ndarray, other: np.ndarray) -> Columns:
    """The log ratio and its size; zero where either is unknown or nothing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        gap = np.nan_to_num(np.log(price / other), nan=0, posinf=0, neginf=0)
    return iter((gap, np.abs(gap)))
