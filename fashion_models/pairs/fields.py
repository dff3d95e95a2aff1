"""Embedding tables for sparse fields."""

from collections.abc import Sequence

import torch
from torch import nn

from fashion_features.price.bins import BINS
from fashion_models.model import Facts
from fashion_models.pairs.inputs import ID_FIELDS, bin_names
from fashion_models.pairs.settings import LearnerSettings


def look_up_rows(table: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """`table[places]`, with a gradient that is several times as fast on a CPU."""
    return table.index_select(0, places.flatten()).view(*places.shape, table.shape[1])


class Fields(nn.Module):
    """Several fields' embeddings in one table: the one-hot vectors of equation 1 times a matrix."""

    offsets: torch.Tensor

    def __init__(self, sizes: Sequence[int], width: int, spread: float = 0.01) -> None:
        super().__init__()
        self.table = nn.Parameter(spread * torch.randn(sum(sizes), width))
        self.register_buffer("offsets", torch.tensor([0, *sizes]).cumsum(0)[:-1], persistent=False)

    def forward(self, numbers: torch.Tensor) -> torch.Tensor:
        """(..., field) to (..., field, width)."""
        return look_up_rows(self.table, numbers + self.offsets)


def id_sizes(facts: Facts, group: str) -> list[int]:
    return [len(facts["vocabularies"][name]) + 1 for name in ID_FIELDS[group]]


def bin_sizes(settings: LearnerSettings, group: str) -> list[int]:
    return [BINS + 1] * len(bin_names(settings, group))
