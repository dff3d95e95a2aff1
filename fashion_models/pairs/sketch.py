"""Short unit vectors of photos and texts, whose dot products say how alike two items are."""

import numpy as np
import torch
from torch import nn

from fashion_models.catalogue import Catalogue
from storage.manifest import Modality

WIDTH = 64
_SAMPLE, _CHUNK = 10_000, 4096
WHITEN = 0.5


class Sketch(nn.Module):
    """Principal components of the training items, half whitened so that no single direction rules."""

    mean: torch.Tensor
    basis: torch.Tensor

    def __init__(self, modality: Modality, width: int) -> None:
        super().__init__()
        self.modality = modality
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("basis", torch.zeros(width, WIDTH))

    def fit(self, catalogue: Catalogue, rows: np.ndarray) -> None:
        rows = self._present(catalogue, rows)
        vectors = torch.from_numpy(catalogue.vectors(self.modality, rows[:: len(rows) // _SAMPLE + 1]))
        if min(vectors.shape) < 2:
            return
        mean, spread = vectors.mean(0), vectors.std(0)
        spread = spread + 0.1 * spread.mean() + 1e-12
        _, strengths, directions = torch.svd_lowrank(
            (vectors - mean) / spread, min(WIDTH + 16, *vectors.shape)
        )
        kept = min(WIDTH, int((strengths > 1e-3 * strengths[0]).sum()))
        self.mean.copy_(mean)
        self.basis[:, :kept] = directions[:, :kept] / spread[:, None] / strengths[:kept] ** WHITEN

    def table(self, catalogue: Catalogue, rows: np.ndarray) -> np.ndarray:
        """(catalogue + 1, WIDTH), filled in for `rows`. Zeros stand for a photo or text that is lacking."""
        table = np.zeros((len(catalogue) + 1, WIDTH), np.float32)
        rows = self._present(catalogue, rows)
        for start in range(0, len(rows), _CHUNK):
            chunk = rows[start : start + _CHUNK]
            vectors = torch.from_numpy(catalogue.vectors(self.modality, chunk)).to(self.mean.device)
            table[chunk] = nn.functional.normalize((vectors - self.mean) @ self.basis).cpu().numpy()
        return table

    def _present(self, catalogue: Catalogue, rows: np.ndarray) -> np.ndarray:
        return rows[catalogue.items[f"has_{self.modality}"].to_numpy()[rows]]
