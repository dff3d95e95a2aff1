"""A low-rank estimate of a grid from a few of its lines and columns, at a fixed number of pairs an item."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from fashion_models.recommending.grid import Grid

Pairs = tuple[np.ndarray, np.ndarray]  # places among some queries, and among the candidates
Companions = Callable[[np.ndarray], Pairs]  # what some queries have been worn with

RIDGE = 3.0  # in units of the median component's variance


def estimate_factors(
    grid: Grid, queries: np.ndarray, candidates: np.ndarray, probes: np.ndarray, companions: Companions
) -> tuple[Tensor, Tensor]:
    """Vectors whose inner product is a candidate's estimated standard score among a query's candidates.

    The probes' scores of all candidates give the candidates' vectors. Each query then scores a few
    landmarks, mostly the probes' favourites, and a ridge regression on those gives its own.
    """

    def scores(asking: np.ndarray, places: np.ndarray) -> Tensor:
        """A bonus for one pair says nothing of others, so no companion counts above the best stranger."""
        found, (lines, known) = grid(asking, candidates[places]), companions(asking)
        among = np.isin(known, places)
        strangers = found.clone()
        strangers[lines[among], places.searchsorted(known[among])] = -torch.inf
        return torch.minimum(found, strangers.amax(1, keepdim=True).nan_to_num(neginf=torch.inf))

    lines = scores(probes, np.arange(len(candidates)))
    lines -= lines.mean(1, keepdim=True)
    strengths, mixes = torch.linalg.eigh((lines @ lines.T).double() / lines.numel())
    kept = strengths > 1e-6 * strengths[-1]
    spreads = strengths[kept].sqrt().float()
    features = lines.T @ mixes[:, kept].float() / len(probes) ** 0.5  # each column has that spread

    landmarks = _landmarks(lines)
    known = features[landmarks].double()
    known -= known.mean(0)
    ridge = RIDGE * strengths[kept].median().nan_to_num(1) * torch.eye(known.shape[1])
    fit = torch.linalg.solve(known.T @ known + ridge, known.T).float().T
    parts = np.array_split(queries, len(queries) // 4096 + 1)
    weights = torch.cat([scores(part, landmarks) @ fit for part in parts])
    return normalize(weights * spreads), features.div_(spreads)


def alike_groups(vectors: Tensor, members: np.ndarray, size: int) -> list[np.ndarray]:
    """`members` in groups of at most `size`, by halving them along their widest direction again and again."""
    if len(members) <= size:
        return [members]
    centred = vectors[members] - vectors[members].mean(0)
    along = centred @ centred[centred.square().sum(1).argmax()]
    for _ in range(4):
        along = centred @ normalize(along @ centred, dim=0)
    halves = np.array_split(members[along.argsort(stable=True)], 2)
    return [group for half in halves for group in alike_groups(vectors, half, size)]


def _landmarks(lines: Tensor) -> np.ndarray:
    count = len(lines)
    by_rank = lines.topk(count).indices.T.flatten().numpy()  # every probe's first, then every second, ...
    favourites = by_rank[np.sort(np.unique(by_rank, return_index=True)[1])[:count]]
    return np.union1d(favourites, np.random.default_rng(0).choice(lines.shape[1], count // 2, replace=False))
