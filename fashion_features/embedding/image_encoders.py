"""Encoding photos on the CPU, and with a user's own class."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from fashion_features.devices import count_cores
from fashion_features.embedding.description import Description
from fashion_features.embedding.encoder import Advance, Encoded, Encoder
from fashion_features.embedding.plugins import Plugin
from fashion_features.embedding.runtimes.cpu import CpuRuntime
from fashion_features.embedding.runtimes.graphs import cached_graph, float_graph
from fashion_features.photos.decoding import BadPhoto
from fashion_features.photos.pixels import load_photo, load_pixels

if TYPE_CHECKING:
    from fashion_features.embedding.families.image import ImageNetwork

PLUGIN_BATCH = 16  # photos of full size in memory at once


def load_photo_encoder(description: Description, root: Path, device: str) -> Encoder:
    assert description.weights
    folder = description.weights.locate()
    if device != "cpu":
        from fashion_features.embedding.image_gpu import GpuPhotoEncoder

        return GpuPhotoEncoder(_build(description.family, folder), device)
    return CpuPhotoEncoder(compile_graph(description, root, folder))


def compile_graph(description: Description, root: Path, folder: Path) -> Path:
    """The int8 graph for a description with a calibration, else the float32 one."""
    exact = description.model_copy(update={"precision": "float32", "asset": None})
    graph = float_graph(exact.fingerprint, partial(_build, description.family, folder))
    if description.asset is None:
        return graph
    from fashion_features.embedding.runtimes.int8 import quantise

    return cached_graph(description.fingerprint, partial(quantise, graph, root / description.asset))


def _build(family: str, folder: Path) -> "ImageNetwork":
    from fashion_features.embedding.families.image import NETWORKS

    return NETWORKS[family](folder)


class CpuPhotoEncoder:
    """Each core takes a photo from its file to its vector, so none waits for another's decoding."""

    def __init__(self, graph: Path) -> None:
        self._run = CpuRuntime(graph)
        _, self._side, *_ = self._run.shapes["pixels"]
        self.scales = self._run.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded(np.zeros((len(keys), sum(self.scales)), np.float32))

        def encode_one(row: int) -> None:
            try:
                done.vectors[row] = self._run(load_pixels(keys[row], values[row], self._side)[None])[0]
            except BadPhoto as error:
                done.faults[row] = str(error)

        with ThreadPoolExecutor(count_cores()) as pool:
            for _ in pool.map(encode_one, range(len(keys))):
                advance(1)
        return done


class PluginPhotoEncoder:
    def __init__(self, plugin: Plugin) -> None:
        self._plugin, self.scales = plugin, plugin.scales

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        done = Encoded(np.zeros((len(keys), sum(self.scales)), np.float32))

        def load(row: int) -> Image.Image | None:
            try:
                return load_photo(keys[row], values[row])
            except BadPhoto as error:
                done.faults[row] = str(error)
                return None

        with ThreadPoolExecutor(count_cores()) as pool:
            for start in range(0, len(keys), PLUGIN_BATCH):
                rows = range(start, min(start + PLUGIN_BATCH, len(keys)))
                photos = {row: photo for row, photo in zip(rows, pool.map(load, rows), strict=True) if photo}
                if photos:
                    done.vectors[list(photos)] = self._plugin(list(photos.values()))
                advance(len(rows))
        return done
