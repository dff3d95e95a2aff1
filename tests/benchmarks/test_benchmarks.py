"""The benchmarks' wiring. No time is judged."""

import numpy as np
import pytest

from benchmarks import scale
from benchmarks.speed.measure import Row, in_turn, likeness
from storage import FeatureStore

pytestmark = pytest.mark.slow


def test_rivals_take_turns_and_a_ratio_is_taken_within_each_round():
    turns = []
    in_turn({name: lambda name=name: turns.append(name) or 1 for name in "ab"}, rounds=3)
    assert "".join(turns) == "abbaab"
    assert Row("", "", ours=[2, 30, 4], theirs=[1, 10, 8]).cells()[4] == "**2.00** (0.50 to 3.00)"


def test_likeness_is_that_of_the_worst_stage():
    ours, theirs = np.array([[900, 0, 3, 4]]), np.array([[900, 0, 0, 5]])
    assert likeness(ours, theirs, (2, 2)).startswith("least cosine 0.80000")


def test_the_drawn_set_fills_a_store_without_encoding(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PYTHONPATH", "")
    scale.main(tmp_path, ["refresh"], size=0.001)
    assert "| refresh with no change |" in capsys.readouterr().out
    snapshot = FeatureStore(tmp_path / "size-0.001" / "store-vectors").snapshot()
    vectors = snapshot.vectors("RandomImages", snapshot.table("items")["item_id"])
    assert vectors.shape == (672, 3840) and vectors.any(1).all()
