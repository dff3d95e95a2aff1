"""A transformer on the CPU: float32 for short texts, and eight-bit products for the others."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from fashion_features.encoders.cpu import CpuRuntime, cached_graph, float_graph
from fashion_features.text.tokens import Tokenizer

if TYPE_CHECKING:
    from fashion_features.encoders.network import Network

# Over many tokens, rounding errors average out. For a word or two they can pass the limit.
FEWEST_ROUNDED_TOKENS = 20


class CpuTextRuntime:
    """Takes batches without padding: it moves a sum's last bits, which rounding would magnify."""

    def __init__(self, fingerprint: str, build: Callable[[], "Network"], tokenizer: Tokenizer) -> None:
        self._exact = CpuRuntime(float_graph(fingerprint, build))
        self._rounded = cache(partial(_rounded_runtime, fingerprint, build, tokenizer))
        self._loading = Lock()
        self.scales = self._exact.scales

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        if inputs[0].shape[1] < FEWEST_ROUNDED_TOKENS:
            return self._exact(*inputs)
        with self._loading:
            run = self._rounded() or self._exact
        return run(*inputs)


def _rounded_runtime(
    fingerprint: str, build: Callable[[], "Network"], tokenizer: Tokenizer
) -> CpuRuntime | None:
    """None for a model that must stay in float32. An empty file remembers that."""

    def write(path: Path) -> None:
        from fashion_features.encoders.export import export
        from fashion_features.text.eight_bits import round_products

        path.touch()
        if round_products(network := build(), tokenizer):
            export(network, path, tolerance=0.1)  # here torch's and the graph's rounding can differ

    graph = cached_graph(f"{fingerprint}-rounded", write)
    return CpuRuntime(graph) if graph.stat().st_size else None
