"""Running a network on a GPU, in half precision where that keeps its vectors."""

import logging
import sys
from collections.abc import Callable
from copy import deepcopy
from threading import Lock

import numpy as np
import torch

from fashion_features.embedding.networks import Network

LEAST_COSINE = 0.9995  # on the trial rows, which leaves the others a margin above 0.999
TRIAL_ROWS = 16

log = logging.getLogger(__name__)


class GpuRuntime:
    """Threads may call it at once; the card does their batches one after another."""

    def __init__(self, network: Network, device: str) -> None:
        self._device = torch.device(device)
        self._full = network.eval().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._half: Network | None = deepcopy(self._full).half()
        self._tried = False
        self._most = sys.maxsize  # input values at once, which falls when the card runs out of memory
        self._lock = Lock()
        with torch.inference_mode():
            parts = self._full(*(tensor.to(self._device) for tensor in network.example(1)))
        self.scales = tuple(part.shape[1] for part in parts)

    def pinned(self, shape: tuple[int, ...]) -> np.ndarray:
        """Room for bytes that the card can fetch without a further copy."""
        return torch.empty(shape, dtype=torch.uint8, pin_memory=self._device.type == "cuda").numpy()

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        done: list[np.ndarray] = []
        with torch.inference_mode():
            while len(inputs[0]):
                rows = max(1, self._most // inputs[0][0].size)
                batch = [array[:rows] for array in inputs]
                try:
                    done.append(self._encode(batch))
                    inputs = tuple(array[rows:] for array in inputs)
                except torch.OutOfMemoryError:
                    if len(batch[0]) == 1:
                        raise
                    self._most = min(self._most, batch[0].size // 2)
                    log.warning("The GPU ran out of memory; going on in batches of %d", len(batch[0]) // 2)
        return np.concatenate(done)

    def _encode(self, batch: list[np.ndarray]) -> np.ndarray:
        with self._lock:
            if not self._tried:
                self._try_half([array[:TRIAL_ROWS] for array in batch])
        if self._half is not None:
            vectors = self._run(self._half, batch)
            if np.isfinite(vectors).all():  # half precision overflows at 65,504
                return vectors
        return self._run(self._in_full, batch)

    def _run(self, network: Callable[..., tuple[torch.Tensor, ...]], batch: list[np.ndarray]) -> np.ndarray:
        """Only queueing the work needs the lock, so the next batch is queued before this one ends."""
        with self._lock:
            vectors = torch.cat(network(*self._on_card(batch)), dim=1).float().to("cpu", non_blocking=True)
            if self._device.type != "cuda":
                return vectors.numpy()
            arrived = torch.cuda.Event(blocking=True)  # any other wait spins, on a core that could decode
            arrived.record(torch.cuda.current_stream(self._device))
        arrived.synchronize()
        return vectors.numpy()

    def _on_card(self, batch: list[np.ndarray]) -> list[torch.Tensor]:
        return [torch.from_numpy(array).to(self._device, non_blocking=True) for array in batch]

    def _in_full(self, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):  # TF32 rounds as half precision does
            return self._full(*inputs)

    def _try_half(self, batch: list[np.ndarray]) -> None:
        assert self._half is not None
        inputs = self._on_card(batch)
        pairs = zip(self._half(*inputs), self._in_full(*inputs), strict=True)
        if not all(
            (torch.cosine_similarity(half.float(), full) >= LEAST_COSINE).all() for half, full in pairs
        ):
            log.info("Half precision would change this encoder's vectors, so it runs in float32")
            self._half = None
        self._tried = True
