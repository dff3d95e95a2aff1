"""Encoding texts with a transformer."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import numpy as np

from fashion_features.devices import count_cores
from fashion_features.embedding.batching.tokens import Tokenizer
from fashion_features.embedding.encoder import Advance, Encoded, Runtime
from fashion_features.embedding.runtimes.cpu import CpuRuntime
from fashion_features.embedding.runtimes.graphs import float_graph

if TYPE_CHECKING:
    from fashion_features.embedding.networks import Network

CPU_TOKENS = 384  # a batch: enough to fill the matrix kernels; more is no faster
GPU_TOKENS = 32_768


class TextEncoder:
    def __init__(
        self, tokenizer: Tokenizer, build: Callable[[], "Network"], fingerprint: str, device: str
    ) -> None:
        self._tokenizer = tokenizer
        self._run: Runtime
        if device == "cpu":
            self._run = CpuRuntime(float_graph(fingerprint, build))
            self._budget, self._threads = CPU_TOKENS, ThreadPoolExecutor(count_cores())
        else:
            from fashion_features.embedding.runtimes.gpu import GpuRuntime

            self._run = GpuRuntime(build(), device)
            self._budget, self._threads = GPU_TOKENS, ThreadPoolExecutor(1)
        self.scales = self._run.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded.zeros(len(values), self.scales)

        def encode_batch(batch: tuple[np.ndarray, ...]) -> int:
            rows, ids, mask = batch
            done.vectors[rows] = self._run(ids, mask)
            return len(rows)

        for count in self._threads.map(encode_batch, self._tokenizer.batches(values, self._budget)):
            advance(count)
        return done
