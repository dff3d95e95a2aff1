"""Losses over scores of shape (list, candidate), with the right pair first in each list."""

from collections.abc import Sequence

import torch
from torch.nn.functional import softplus


def listwise(blocks: Sequence[torch.Tensor]) -> torch.Tensor:
    """Softmax cross-entropy within each list."""
    return torch.stack([-scores.log_softmax(1)[:, 0].mean() for scores in blocks]).sum()


def binary_cross_entropy(blocks: Sequence[torch.Tensor]) -> torch.Tensor:
    """The paper's loss. The right pair heads the lists of both sides, and counts once."""
    right = torch.stack([softplus(-scores[:, 0]) for scores in blocks]).mean(0)
    negatives = torch.cat([softplus(scores[:, 1:]) for scores in blocks], dim=1)
    return (right + negatives.sum(1)).mean() / (1 + negatives.shape[1])


def bayesian_ranking(blocks: Sequence[torch.Tensor]) -> torch.Tensor:
    return torch.cat([softplus(scores[:, 1:] - scores[:, :1]) for scores in blocks], dim=1).mean()


LOSSES = {"listwise": listwise, "bce": binary_cross_entropy, "bpr": bayesian_ranking}
