"""For many queries, the few candidates that are worth an exact score, in about linear time.

Queries that like the same things form a group. A group shares a pool of promising candidates, and each query
takes the best of its pool. How large both must be is found out on a sample that is scored exactly.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from fashion_models.recommending.estimate import Companions, Pairs, alike_groups, estimate_factors
from fashion_models.recommending.grid import Grid

PROBES = {True: 256, False: 96}  # by whether the grid is fast
SAMPLE = 64  # queries on which the sizes are chosen
GROUP, SUBGROUP = 256, 16
COVER = 0.985  # of the sample's exact answers: the share that the pool, and then the shortlist, must hold
SPARE = 1.5  # a sample may lack the rare queries that are hard to estimate
SMALLEST_POOL = 1024


def is_worth_it(grid: Grid, queries: int, candidates: int) -> bool:
    return min(queries, candidates) > 7 * PROBES[grid.is_fast]


class Shortlists:
    def __init__(
        self,
        grid: Grid,
        queries: np.ndarray,
        candidates: np.ndarray,
        products: np.ndarray,
        companions: Companions,
        k: int,
    ) -> None:
        """`products` are the candidates'. `companions` of a query get an exact score in any case."""
        self._grid, self._queries, self._candidates = grid, queries, candidates
        self._products, self._k = products, k
        rng = np.random.default_rng(0)
        sample, probes = np.split(rng.choice(len(queries), SAMPLE + PROBES[grid.is_fast], False), [SAMPLE])
        self._tastes, self._traits = estimate_factors(grid, queries, candidates, queries[probes], companions)
        self._groups = alike_groups(self._tastes, np.arange(len(queries)), GROUP)

        exact = grid(queries[sample], candidates)
        is_right, is_free = _answers(exact, products, k), torch.zeros(exact.shape, dtype=torch.bool)
        is_free[companions(queries[sample])] = True
        promise = torch.empty(exact.shape)
        for group in self._groups:
            if len(held := np.flatnonzero(np.isin(sample, group))):
                promise[held] = self._promise(group)
        self.depth = k
        if not grid.is_fast:
            self.depth += _needed(self._tastes[sample] @ self._traits.T, is_right, is_free, k)
        self.pool = max(_needed(promise, is_right, is_free, k), 4 * self.depth, SMALLEST_POOL)

    def __iter__(self) -> Iterator[tuple[np.ndarray, Pairs]]:
        """Each group's queries, with their shortlists."""
        for group in map(np.sort, self._groups):
            pool = np.sort(leaders(self._promise(group)[None], self._products, self.pool, self._k)[1])
            if self._grid.is_fast:
                rough = self._grid(self._queries[group], self._candidates[pool])
            else:
                rough = self._tastes[group] @ self._traits[pool].T
            lines, places = leaders(rough, self._products[pool], self.depth, self._k)
            yield self._queries[group], (lines, pool[places])

    def _promise(self, group: np.ndarray) -> Tensor:
        """Each candidate's estimate for the part of the group that likes it most."""
        means = [self._tastes[part].mean(0) for part in alike_groups(self._tastes, group, SUBGROUP)]
        return (torch.nn.functional.normalize(torch.stack(means)) @ self._traits.T).amax(0)


def leaders(scores: Tensor, products: np.ndarray, depth: int, k: int) -> Pairs:
    """Each line's `depth` best, and as many more as it takes to hold k products besides the query's own."""
    width = depth + 2 * k
    while True:
        places = scores.topk(min(width, scores.shape[1])).indices.numpy()
        is_new = _is_first(products[places])
        if width >= scores.shape[1] or (is_new.sum(1) > k).all():
            lines, ranks = np.nonzero((np.arange(places.shape[1]) < depth) | (is_new.cumsum(1) - is_new <= k))
            return lines, places[lines, ranks]
        width *= 4


def _is_first(values: np.ndarray) -> np.ndarray:
    """Whether no equal value stands earlier in its line."""
    order = values.argsort(1, kind="stable")
    is_first = np.empty(values.shape, bool)
    np.put_along_axis(is_first, order, np.diff(np.take_along_axis(values, order, 1), prepend=-1) != 0, 1)
    return is_first


def _answers(exact: Tensor, products: np.ndarray, k: int) -> Tensor:
    """Marks the best colour of each line's k best products, and all that ties with them."""
    numbers = torch.from_numpy(np.unique(products, return_inverse=True)[1]).expand_as(exact)
    best = torch.full(exact.shape, -torch.inf).scatter_reduce_(1, numbers, exact, "amax")
    return (exact >= best.topk(min(k, best.shape[1])).values[:, -1:]) & (exact == best.gather(1, numbers))


def _needed(guess: Tensor, is_right: Tensor, is_free: Tensor, k: int) -> int:
    """How far down its order by `guess` a line must be read, to be sure of COVER of the right answers."""
    ranks = []
    for line, right, free in zip(guess, is_right, is_free, strict=True):
        found = torch.searchsorted(-line.sort(descending=True).values, -line[right]) + 1
        ranks.append((found * ~free[right]).sort().values[:k])
    return int(SPARE * np.quantile(torch.cat(ranks).numpy(), COVER))
