"""Encoding photos on the CPU."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fashion_features.devices import count_cores
from fashion_features.embedding.encoder import Advance, Encoded, Runtime
from fashion_features.photos.decoding import BadPhoto
from fashion_features.photos.pixels import load_pixels


class CpuPhotoEncoder:
    """Each core takes a photo from its file to its vector, so none waits for another's decoding."""

    def __init__(self, runtime: Runtime, side: int) -> None:
        self._run, self._side, self.scales = runtime, side, runtime.scales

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
