"""Encoding texts with a transformer, and with a user's own class."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fashion_features.devices import count_cores
from fashion_features.embedding.description import Description
from fashion_features.embedding.encoder import Advance, Encoded, Encoder, Runtime
from fashion_features.embedding.families.word2vec import MeanWordVector
from fashion_features.embedding.plugins import Plugin
from fashion_features.embedding.runtimes.cpu import CpuRuntime
from fashion_features.embedding.runtimes.graphs import float_graph
from fashion_features.embedding.tokens import Tokenizer

if TYPE_CHECKING:
    from fashion_features.embedding.networks import Network

CPU_TOKENS = 384  # a batch: enough to fill the matrix kernels; more is no faster
GPU_TOKENS = 32_768
PLUGIN_BATCH = 64


def load_text_encoder(description: Description, root: Path, device: str) -> Encoder:
    source = description.weights.locate() if description.weights else None
    if description.family == "word2vec":
        assert description.dictionary
        return MeanWordVector(
            root / description.asset if description.asset else source, description.dictionary
        )
    assert source
    return TransformerEncoder(description, source, device)


class TransformerEncoder:
    def __init__(self, description: Description, folder: Path, device: str) -> None:
        def build() -> "Network":
            from fashion_features.embedding.families.text import NETWORKS

            return NETWORKS[description.family](folder)

        self._tokenizer = Tokenizer(folder, description.dictionary)
        self._run: Runtime
        if device == "cpu":
            self._run = CpuRuntime(float_graph(description.fingerprint, build))
            self._budget, self._threads = CPU_TOKENS, ThreadPoolExecutor(count_cores())
        else:
            from fashion_features.embedding.runtimes.gpu import GpuRuntime

            self._run = GpuRuntime(build(), device)
            self._budget, self._threads = GPU_TOKENS, ThreadPoolExecutor(1)
        self.scales = self._run.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        vectors = np.zeros((len(values), sum(self.scales)), np.float32)

        def encode_batch(batch: tuple[np.ndarray, ...]) -> int:
            rows, ids, mask = batch
            vectors[rows] = self._run(ids, mask)
            return len(rows)

        for count in self._threads.map(encode_batch, self._tokenizer.batches(values, self._budget)):
            advance(count)
        return Encoded(vectors)


class PluginTextEncoder:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self.scales = plugin, plugin.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        parts = []
        for start in range(0, len(values), PLUGIN_BATCH):
            parts.append(self._plugin(values[start : start + PLUGIN_BATCH]))
            advance(len(parts[-1]))
        return Encoded(np.concatenate(parts))
