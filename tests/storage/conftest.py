import numpy as np
import pytest

from storage import FeatureStore
from storage.files import content_key
from storage.manifest import VectorSet
from storage.schemas import from_rows
from storage.shards import write_shard
from storage.writer import writing


class Maker:
    """Item `"3"` has the vector (3, 3)."""

    def __init__(self, writer):
        self.writer, self.store = writer, writer.store

    def keys(self, numbers):
        return [content_key(b"%d" % number) for number in numbers]

    def shard(self, numbers):
        return write_shard(self.store.root, "f" * 16, self.keys(numbers), np.outer(numbers, [1.0, 1.0]))

    def vectors(self, *shards):
        return VectorSet(
            name="toy", modality="image", fingerprint="f" * 16, description={}, scales=(2,), shards=shards
        )

    def commit(self, numbers, vectors=None):
        rows = [
            {"item_id": str(n), "image_key": key} for n, key in zip(numbers, self.keys(numbers), strict=True)
        ]
        items = from_rows("items", [*rows, {"item_id": "no photo"}])
        return self.writer.commit({"items": items}, [vectors or self.vectors(self.shard(numbers))]).id


@pytest.fixture
def make(tmp_path):
    with writing(FeatureStore(tmp_path / "a store [1]")) as writer:
        yield Maker(writer)
