"""Embedding a few inputs into a store, and reading their vectors back."""

from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from fashion_features.drawn.garments import HALVES, draw_garment
from fashion_features.embedding.config import ComputeConfig, FeaturesConfig
from fashion_features.embedding.stage import embed
from storage import FeatureStore
from storage.files import content_key, file_key
from storage.shards import VectorReader
from storage.writer import writing

COLOURS = "examples.colour_encoder:ColourHistogram"


class Store:
    """Remembers its last run's encoders, as a snapshot would."""

    def __init__(self, root, device="cpu"):
        self.root, self.device, self.stored = root, device, []

    def embed(self, encoders, values, spread=map, precision="float32"):
        """`values` are photos' paths or texts."""
        modality = "image" if values and isinstance(values[0], Path) else "text"
        features = FeaturesConfig.parse({modality: encoders}, "fashion.toml")
        compute = ComputeConfig(device=self.device, precision=precision)
        inputs = pl.DataFrame({"key": keys_of(values), "value": pl.Series(map(str, values), dtype=pl.String)})
        with writing(FeatureStore(self.root)) as writer:
            embedded = embed(writer, modality, inputs, features, compute, self.stored, spread)
        self.stored = embedded.vectors
        return embedded

    def vectors(self, values):
        shards, width = [self.root / shard for shard in self.stored[0].shards], sum(self.stored[0].scales)
        return VectorReader(shards, keys_of(values), width).take(np.arange(len(values)))

    def encode(self, encoder, values, **options):
        self.embed([encoder], values, **options)
        return self.vectors(values)


def keys_of(values):
    keys = [file_key(value) if isinstance(value, Path) else content_key(value.encode()) for value in values]
    return pl.Series(keys, dtype=pl.String)


def draw_photos(folder, count, size=(150, 210), seed=0):
    random = np.random.default_rng(seed)
    paths = [folder / f"{seed}-{number:03}.jpg" for number in range(count)]
    for path in paths:
        colour = tuple(random.integers(256, size=3).tolist())
        garment = draw_garment(random.choice(list(HALVES)), colour, striped=random.random() < 0.5)
        garment.resize(size, Image.Resampling.BILINEAR).save(path, quality=90)
    return paths


def cosines(ours, theirs, scales):
    """Shape (scales, rows)."""
    edges = np.cumsum(scales)[:-1]
    parts = zip(np.hsplit(ours, edges), np.hsplit(theirs, edges), strict=True)
    return np.array(
        [(a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1) for a, b in parts]
    )
