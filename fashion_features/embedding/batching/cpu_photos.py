"""Encoding photos on the CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fashion_features.devices import count_cores
from fashion_features.embedding.encoder import Advance, Encoded
from fashion_features.embedding.runtimes.cpu import CpuRuntime
from fashion_features.photos.decoding import BadPhoto
from fashion_features.photos.pixels import load_pixels


class CpuPhotoEncoder:
    """Each core takes a photo from its file to its vector, so none waits for another's decoding."""

    def __init__(self, graph: Path) -> None:
        self._run = CpuRuntime(graph)
        _, self._side, *_ = self._run.shapes["pixels"]
        self.scales = self._run.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded.zeros(len(keys), self.scales)

        def encode_one(row: int) -> None:
            try:
                done.vectors[row] = self._run(load_pixels(keys[row], values[row], self._side)[None])[0]
            except BadPhoto as error:
                done.faults[row] = str(error)

        with ThreadPoolExecutor(count_cores()) as pool:
            for _ in pool.map(encode_one, range(len(keys))):
                advance(1)
        return done
