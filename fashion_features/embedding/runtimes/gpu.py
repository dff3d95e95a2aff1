"""Running a network on a GPU, in half precision where that keeps its vectors."""

import logging
from copy import deepcopy
from threading import Lock

import numpy as np
import torch

from fashion_features.embedding.networks import Network

LEAST_COSINE = 0.9995  # on the trial rows, which leaves the others a margin above 0.999
TRIAL_ROWS = 16

log = logging.getLogger(__name__)


class GpuRuntime:
    """Threads may call it at once; they take turns on the card."""

    def __init__(self, network: Network, device: str) -> None:
        self._device = torch.device(device)
        self._full = network.eval().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._half: Network | None = deepcopy(self._full).half()
        self._tried = False
        self._most: int | None = None  # input values at once, after the card has run out of memory
        self._lock = Lock()
        with torch.inference_mode():
            parts = self._full(*(tensor.to(self._device) for tensor in network.example(1)))
        self.scales = tuple(part.shape[1] for part in parts)

    def pinned(self, shape: tuple[int, ...]) -> np.ndarray:
        """Room for bytes that the card can fetch without a further copy."""
        return torch.empty(shape, dtype=torch.uint8, pin_memory=self._device.type == "cuda").numpy()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        done: list[np.ndarray] = []
        with self._lock, torch.inference_mode():
            while len(inputs[0]):
                rows = max(1, self._most // inputs[0][0].size) if self._most else len(inputs[0])
                batch = [torch.from_numpy(array[:rows]) for array in inputs]
                try:
                    done.append(self._encode(batch).cpu().numpy())
                    inputs = tuple(array[rows:] for array in inputs)
                except torch.OutOfMemoryError:
                    if len(batch[0]) == 1:
                        raise
                    self._most = batch[0].numel() // 2
                    log.warning("The GPU ran out of memory; going on in batches of %d", len(batch[0]) // 2)
        return np.concatenate(done)

    def _encode(self, batch: list[torch.Tensor]) -> torch.Tensor:
        batch = [tensor.to(self._device, non_blocking=True) for tensor in batch]
        if not self._tried:
            self._try_half([tensor[:TRIAL_ROWS] for tensor in batch])
        if self._half is not None:
            vectors = torch.cat(self._half(*batch), dim=1).float()
            if vectors.isfinite().all():  # half precision overflows at 65,504
                return vectors
        return torch.cat(self._in_full(batch), dim=1)

    def _in_full(self, batch: list[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # TF32 rounds as half precision does
            return self._full(*batch)

    def _try_half(self, batch: list[torch.Tensor]) -> None:
        assert self._half is not None
        pairs = zip(self._half(*batch), self._in_full(batch), strict=True)
        if not all(
            (torch.cosine_similarity(half.float(), full) >= LEAST_COSINE).all() for half, full in pairs
        ):
            log.info("Half precision would change this encoder's vectors, so it runs in float32")
            self._half = None
        self._tried = True
