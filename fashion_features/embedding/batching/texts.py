"""Encoding texts with a transformer: small batches on every core, or large ones on a GPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fashion_features.devices import count_cores
from fashion_features.embedding.batching.tokens import Tokenizer
from fashion_features.embedding.encoder import Advance, Encoded, Runtime

CPU_TOKENS = 384  # a batch: enough to fill the matrix kernels; more is no faster
GPU_TOKENS = 32_768


class TextEncoder:
    def __init__(self, tokenizer: Tokenizer, runtime: Runtime, device: str) -> None:
        self._tokenizer, self._run, self.scales = tokenizer, runtime, runtime.scales
        self._budget = CPU_TOKENS if device == "cpu" else GPU_TOKENS
        self._threads = ThreadPoolExecutor(count_cores() if device == "cpu" else 1)

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded.zeros(len(values), self.scales)

        def encode_batch(batch: tuple[np.ndarray, ...]) -> int:
            rows, ids, mask = batch
            done.vectors[rows] = self._run(ids, mask)
            return len(rows)

        for count in self._threads.map(encode_batch, self._tokenizer.batches(values, self._budget)):
            advance(count)
        return done
