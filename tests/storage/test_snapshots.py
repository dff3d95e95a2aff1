import json

import h5py
import numpy as np
import pyarrow.parquet
import pytest

from storage import FeatureStore, UserError
from storage.shards import write_shard


def test_vectors_come_in_the_order_asked_with_zeros_for_what_is_lacking(make):
    make.commit([1, 2, 3], make.vectors(make.shard([3]), make.shard([2, 1])))
    snapshot = make.store.snapshot()
    assert snapshot.vectors("toy", ["3", "1", "no photo", "3"]).tolist() == [[3, 3], [1, 1], [0, 0], [3, 3]]
    assert snapshot.vectors("toy", []).shape == (0, 2)


def test_what_is_unknown_is_named(make, tmp_path):
    make.commit([1])
    snapshot = make.store.snapshot()
    for ask, message in [
        (lambda: snapshot.vectors("toy", ["9"]), "unknown item '9'"),
        (lambda: snapshot.vectors("toys", ["1"]), "Did you mean 'toy'"),
        (lambda: snapshot.table("item"), "Did you mean 'items'"),
        (lambda: make.store.snapshot("yesterday"), "unknown snapshot"),
        (FeatureStore(tmp_path / "nowhere").snapshot, "Run `fashion extract` first"),
    ]:
        with pytest.raises(UserError, match=message):
            ask()


def test_plain_libraries_read_the_files(make):
    root = make.store.root
    manifest = json.loads((root / "snapshots" / f"{make.commit([7])}.json").read_text())
    items = pyarrow.parquet.read_table(root / manifest["tables"]["items"])
    with h5py.File(root / manifest["vectors"][0]["shards"][0]) as shard:
        assert shard["keys"][0].decode() == items["image_key"][0].as_py()
        assert shard["vectors"][:].tolist() == [[7, 7]]
        assert shard["vectors"].chunks is None


def test_a_later_format_is_refused(make):
    path = make.store.manifest_path(make.commit([1]))
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    for read in (make.store.snapshot, make.store.manifests):
        with pytest.raises(UserError, match="format version 99"):
            read()


def test_writing_a_shard_again_gives_the_same_file(make):
    assert make.shard([1, 2]) == make.shard([1, 2])
    assert len(make.store.stored_files()) == 1


def test_a_vector_that_is_not_finite_is_never_stored(make):
    with pytest.raises(ValueError, match="finite"):
        write_shard(make.store.root, "f", make.keys([1]), np.array([[np.nan]]))
