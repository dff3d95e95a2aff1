"""The stage encodes what the store lacks, and nothing else."""

import pickle
import re

import numpy as np
import pytest

from fashion_features.embedding import encode_photo, stage
from storage import UserError
from tests.fashion_features.embedding.stores import COLOURS, Store, draw_photos, keys_of


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(stage, "SHARD_ROWS", (3, 3))
    return Store(tmp_path / "store")


@pytest.fixture
def photos(tmp_path):
    return draw_photos(tmp_path, 10)


def test_only_new_inputs_and_new_encoders_run(store, photos, capsys):
    assert store.embed([COLOURS], photos[:7]).encoded == 7
    printed = capsys.readouterr()
    assert re.search(
        r"7/7 \[[\d:]+<[\d:]+, +[\d.]+( photos/s|s/ photos)\]", printed.err
    )  # time left, and rate
    assert printed.out == ""
    assert store.embed([COLOURS], photos).encoded == 3
    before = store.stored
    assert store.embed([COLOURS], photos).encoded == 0
    assert store.stored == before

    second = {"name": "again", "family": COLOURS, "model": "other"}
    assert store.embed([COLOURS, second], photos).encoded == 10
    assert store.stored[0] == before[0]


def test_jobs_may_travel_and_finish_in_any_order(store, photos, tmp_path):
    def elsewhere(function, jobs):
        function, jobs = pickle.loads(pickle.dumps((function, jobs)))
        return map(function, reversed(jobs))

    expected = Store(tmp_path / "plain").encode(COLOURS, photos)
    np.testing.assert_array_equal(store.encode(COLOURS, photos, spread=elsewhere), expected)
    assert len(store.stored[0].shards) == 4


def test_an_interrupted_run_keeps_its_shards(store, photos):
    def interrupted(function, jobs):
        yield from map(function, jobs[:2])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.embed([COLOURS], photos, interrupted)
    assert store.embed([COLOURS], photos).encoded == 4
    assert store.vectors(photos).any(1).all()


def test_a_photo_that_changes_or_goes_during_the_run_gets_no_vector(store, photos):
    changed, gone = keys_of(photos[:2])

    def meddling(function, jobs):
        photos[0].write_bytes(photos[5].read_bytes())
        photos[1].unlink()
        return map(function, jobs)

    embedded = store.embed([COLOURS], photos, meddling)
    assert embedded.encoded == 8
    assert "changed" in embedded.faults[changed] and "no such file" in embedded.faults[gone]


def test_a_photo_that_only_a_worker_can_not_see_fails_the_run(store, photos):
    def blind(function, jobs):
        hidden = photos[0].rename(photos[0].with_suffix(".hidden"))
        done = list(map(function, jobs))
        hidden.rename(photos[0])
        return done

    with pytest.raises(OSError, match="Do all workers see it"):
        store.embed([COLOURS], photos, blind)


def test_a_query_photo_gets_the_stored_vector(store, photos):
    stored = store.encode(COLOURS, photos)
    np.testing.assert_array_equal(encode_photo(store.stored[0], store.root, photos[3]), stored[3])
    photos[3].write_text("no photo")
    with pytest.raises(UserError, match=f"{photos[3].name}: not a JPEG"):
        encode_photo(store.stored[0], store.root, photos[3])
