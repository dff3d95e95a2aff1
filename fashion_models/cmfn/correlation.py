"""Equations 15 to 18: how well two items agree in the subspace of their two categories.

A code is (parts, d): the fused features, then the scales. An item's view is its code as a partner of some
category sees it. The inner product of two items' views of each other is, in each part, their correlation.
"""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, relu

from fashion_models.outfits.items import Codes
from fashion_models.outfits.masks import PairTable

FUSED_SHARE = 0.8  # of the weights at the start; they move slowly, so this matters


class Correlation(nn.Module):
    def __init__(self, masks: PairTable, fused: bool, gain: float) -> None:
        super().__init__()
        self.parts = [int(fused), len(masks.shared) - fused]
        self.masks = masks  # r
        shares = torch.tensor([FUSED_SHARE] * fused + [(1 - FUSED_SHARE) / self.parts[1]] * self.parts[1])
        self.weights = nn.Parameter(shares / shares.sum())  # w7 and w8
        self.gain = nn.Parameter(torch.tensor(gain))  # w9
        self.bias = nn.Parameter(torch.tensor(0.0))

    def views(self, vectors: Tensor, category: Tensor, partner: Tensor) -> Tensor:
        fused, scales = (vectors * self.masks(category, partner)).split(self.parts, -2)
        centred = fused - fused.mean(
            -1, keepdim=True
        )  # equation 15: Pearson's r is the cosine of centred vectors
        return normalize(torch.cat([centred, relu(scales)], -2), dim=-1)  # equations 16 and 17

    def forward(self, left: Codes, right: Codes) -> Tensor:
        """Equation 18 before its sigmoid, for each row's pair."""
        products = self.views(left.vectors, left.category, right.category)
        products = products * self.views(right.vectors, right.category, left.category)
        return self.gain * (products.sum(-1) @ self.weights) + self.bias

    def grid(self, left: Codes, right: Codes) -> Tensor:
        """The same for each of `left` with each of `right`, in one matrix product a pair of categories."""
        scores = left.vectors.new_empty(len(left.vectors), len(right.vectors))
        for first, second in product(left.category.unique()[:, None], right.category.unique()[:, None]):
            lines, columns = (left.category == first).nonzero(), (right.category == second).nonzero()
            own = self.views(left.vectors[lines[:, 0]], first, second) * (self.gain * self.weights[:, None])
            others = self.views(right.vectors[columns[:, 0]], second, first)
            scores[lines, columns.T] = own.flatten(1) @ others.flatten(1).T
        return scores + self.bias

    def all_pairs(self, codes: Codes) -> Tensor:
        """The same for every two of `codes`, which are sorted by category, in a few matrix products."""
        present, counts = codes.category.unique_consecutive(return_counts=True)
        blocks = codes.vectors.split(counts.tolist())
        views = [
            self.views(block, own[None, None], present[:, None])
            for block, own in zip(blocks, present, strict=True)
        ]
        plain = [view.flatten(2).unbind() for view in views]
        weighted = [(view * (self.gain * self.weights[:, None])).flatten(2).unbind() for view in views]
        numbers = range(len(present))
        upper = {(a, b): weighted[a][b] @ plain[b][a].T for a in numbers for b in numbers if a <= b}
        rows = [torch.cat([upper[a, b] if a <= b else upper[b, a].T for b in numbers], 1) for a in numbers]
        return torch.cat(rows) + self.bias
