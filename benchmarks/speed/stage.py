"""One of the two embedding stages as a rival, in this process and with its encoder loaded."""

from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl

from fashion_features.embedding.config import ComputeConfig, FeaturesConfig
from fashion_features.embedding.stage import embed
from storage import FeatureStore
from storage.manifest import Modality, VectorSet
from storage.shards import VectorReader
from storage.writer import writing

Encoder = str | dict[str, str]  # as a config names one


class Stage:
    """Each call encodes all `inputs`, which map keys to values, and writes their shards to a new store."""

    def __init__(
        self,
        modality: Modality,
        inputs: dict[str, str],
        device: str,
        scratch: Path,
        encoder: Encoder | None = None,
    ) -> None:
        self._modality, self._scratch, self._encoder = modality, scratch, encoder
        self._features = FeaturesConfig.parse({modality: encoder} if encoder else {}, "encoder")
        self._compute = ComputeConfig.model_construct(device=device)  # any that torch knows
        self._inputs = pl.DataFrame({"key": list(inputs), "value": list(inputs.values())})
        self.stored: list[VectorSet] = []
        self._embed(self._inputs.head(1024 if device != "cpu" else 64))
        self.scales = self.stored[0].scales

    def __call__(self) -> int:
        return self._embed(self._inputs)

    def vectors(self, count: int) -> np.ndarray:
        """Those of the first inputs."""
        shards, width = [self._root / shard for shard in self.stored[0].shards], sum(self.scales)
        return VectorReader(shards, self._inputs["key"].head(count), width).take(np.arange(count))

    def on_cpu(self, count: int) -> np.ndarray:
        """The vectors that the CPU's own runtime gives the first inputs."""
        inputs = dict(self._inputs.head(count).iter_rows())
        stage = Stage(self._modality, inputs, "cpu", self._scratch, self._encoder)
        stage()
        return stage.vectors(count)

    def _embed(self, inputs: pl.DataFrame) -> int:
        self._root = Path(mkdtemp(dir=self._scratch))
        with writing(FeatureStore(self._root)) as writer:
            embedded = embed(writer, self._modality, inputs, self._features, self._compute, self.stored)
        self.stored = embedded.vectors
        return embedded.encoded
