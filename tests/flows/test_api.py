"""The three calls that a notebook needs, against what the commands do."""

import json

import polars as pl
import pytest

from fashion_models import load
from flows.api import export, extract, train
from storage import UserError
from tests.awkward_shop import fashion
from tests.fashion_features.refresh.till import Till, orders


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Till(tmp_path).write_orders(
        [line for day in range(1, 21) for line in orders(range(30 * day, 30 * day + 30), day)]
    )
    return "fashion.toml"


@pytest.mark.slow
def test_extract_train_and_export_do_what_the_commands_do(config):
    summary = extract(config)
    assert (summary["items"], summary["order_lines"]) == (30, 1200)
    assert summary.keys() == json.loads(fashion("extract", "--json")).keys()

    model = train("co-occurrence", config=config)
    assert load("models/co-occurrence").card.metrics == model.card.metrics
    assert set(model.recommend("P1", slot="top", k=1)["item_id"]) == {"P0"}

    assert export(model, "api.csv", k=2)["rows"] == 30 * 2 * 2
    fashion("export", "models/co-occurrence", "--out", "command.csv", "-k", "2")
    assert pl.read_csv("api.csv").equals(pl.read_csv("command.csv"))


def test_bad_input_is_a_user_error(config):
    for call, message in [
        (lambda: extract("missing.toml"), "does not exist"),
        (lambda: train("cmfn", config), "holds no snapshot"),
        (lambda: export("models/cmfn", "lists.txt"), "must end in"),
        (lambda: export(config=config), r"\[export\]"),
    ]:
        with pytest.raises(UserError, match=message):
            call()
