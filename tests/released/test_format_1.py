"""Stores and models that the release 2b7d2a5 wrote must open whole. Never write the archives anew.

Both hold drawn data. `shop` has four nights of a rolling export, with a sale, a retired item, a cancellation
and a forgotten customer, and a model of each task. `looks` has users' outfits without dates. Each folder's
`recorded.json` has what that release answered, and `make.py`, in the first archive, wrote them.
"""

import io
import json
import tarfile
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from flows.cli import app
from storage import FeatureStore
from storage.files import content_key
from storage.repair import verify


def fashion(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).stdout


@pytest.fixture(params=["shop", "looks"])
def recorded(request, tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name(f"format-1-{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path / request.param)
    return json.loads(Path("recorded.json").read_text())


def assert_recorded_answers(recorded):
    snapshot = FeatureStore("store").snapshot()
    for name, digest in recorded["vectors"].items():
        assert content_key(snapshot.vectors(name, snapshot.table("items")["item_id"]).tobytes()) == digest
    for name, answers in recorded["models"].items():
        folder = (f"models/{name}", "--store", "store")
        scores = pl.read_csv(io.StringIO(fashion("score", *folder, "asked.csv")))["score"]
        assert scores.to_list() == pytest.approx(answers["scores"], abs=1e-3)
        figures = json.loads(fashion("evaluate", *folder, "--json"))["test"]
        assert {key: figures[key]["value"] for key in figures} == pytest.approx(answers["test"], abs=1e-3)


def test_every_snapshot_opens_whole(recorded):
    store = FeatureStore("store")
    assert store.snapshot_ids() == recorded["snapshots"]
    assert verify(store) == {}
    for snapshot_id in recorded["snapshots"]:
        for name, file in json.loads(store.manifest_path(snapshot_id).read_text())["tables"].items():
            assert store.snapshot(snapshot_id).table(name).equals(pl.read_parquet(store.root / file))


def test_a_refresh_encodes_nothing_and_changes_no_answer(recorded):
    before = FeatureStore("store").snapshot()
    history = {name: before.table(name) for name in ("item_changes", "order_lines", "purchases", "outfits")}
    summary = json.loads(fashion("extract", "--json"))
    assert (summary["images_encoded"], summary["texts_encoded"]) == (0, 0)
    for name, table in history.items():
        assert FeatureStore("store").snapshot().table(name).equals(table)
    assert_recorded_answers(recorded)
