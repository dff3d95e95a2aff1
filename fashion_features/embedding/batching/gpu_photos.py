"""Encoding photos on a GPU, while every core decodes the next batches."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fashion_features.embedding.encoder import Advance, Encoded
from fashion_features.embedding.networks import ImageNetwork
from fashion_features.embedding.runtimes.gpu import GpuRuntime
from fashion_features.photos.decoders import Decoders

BATCH = 256
BATCHES_IN_FLIGHT = 4
CHUNK = 16  # photos that a decoder takes at a time


class GpuPhotoEncoder:
    def __init__(self, network: ImageNetwork, device: str) -> None:
        self._run, self._side = GpuRuntime(network, device), network.side
        self._decoders = Decoders()
        self._lanes = ThreadPoolExecutor(BATCHES_IN_FLIGHT)  # lasting, as cuDNN plans anew for each thread
        self.scales = self._run.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded.zeros(len(keys), self.scales)

        def encode_batch(first: int) -> int:
            batch = slice(first, first + BATCH)
            pixels, causes = self._decode(keys[batch], values[batch])
            done.faults.update({row: cause for row, cause in enumerate(causes, first) if cause})
            done.vectors[batch] = self._run(pixels)
            return len(pixels)

        for count in self._lanes.map(encode_batch, range(0, len(keys), BATCH)):
            advance(count)
        return done

    def _decode(self, keys: Sequence[str], paths: Sequence[str]) -> tuple[np.ndarray, list[str | None]]:
        pixels = self._run.pinned((len(keys), self._side, self._side, 3))
        chunks = [slice(start, start + CHUNK) for start in range(0, len(keys), CHUNK)]
        pending = [self._decoders.submit(keys[chunk], paths[chunk], pixels[chunk]) for chunk in chunks]
        return pixels, [cause for future in pending for cause in future.result()]
