"""The score of every query with every candidate."""

from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from fashion_models.model import Model
from fashion_models.outfits.items import Codes
from fashion_models.outfits.scorer import OutfitScorer
from fashion_models.queries import Queries, Scorer

PAIRS_AT_ONCE = 1 << 17
CODES_AT_ONCE = 1024


@runtime_checkable
class HasGrid(Protocol):
    def pair_grid(self, left: Codes, right: Codes) -> Tensor:
        """(left, right) pair scores by matrix products. A bonus for items worn together may be left out."""


class Grid:
    """By matrix products where the model offers them, which is a hundred times as fast; else pair by pair."""

    def __init__(self, model: Model, scorer: Scorer, rows: np.ndarray) -> None:
        """`rows` are all that will be asked about."""
        self._model, self._scorer = model, scorer
        self.is_fast = isinstance(model, HasGrid) and isinstance(scorer, OutfitScorer)
        if isinstance(scorer, OutfitScorer):
            scorer.keep(rows)

    @torch.no_grad()
    def __call__(self, queries: np.ndarray, candidates: np.ndarray) -> Tensor:
        scores = torch.empty(len(queries), len(candidates))
        for lines in _slices(len(queries), CODES_AT_ONCE):
            width = CODES_AT_ONCE if self.is_fast else PAIRS_AT_ONCE // len(queries[lines])
            for columns in _slices(len(candidates), width):
                scores[lines, columns] = self._tile(queries[lines], candidates[columns])
        return scores

    def pairs(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Row by row, as `fashion score` gives them."""
        pairs = np.column_stack([queries, candidates])
        scores = [self._scorer(Queries(pairs[part])) for part in _slices(len(pairs), PAIRS_AT_ONCE)]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def _tile(self, queries: np.ndarray, candidates: np.ndarray) -> Tensor:
        if self.is_fast:
            return self._model.pair_grid(self._scorer.codes(queries), self._scorer.codes(candidates))  # type: ignore
        scores = self.pairs(np.repeat(queries, len(candidates)), np.tile(candidates, len(queries)))
        return torch.from_numpy(scores).view(len(queries), -1)


def _slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
