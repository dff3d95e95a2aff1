import io
import json

import polars as pl
import pytest
from typer.testing import CliRunner

from fashion_models.training.trained import TrainedModel
from flows.cli.commands import app
from tests.shops import as_lines

pytestmark = pytest.mark.slow


def fashion(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_train_evaluate_and_score_agree(shop, tmp_path):
    folder = tmp_path / "model"
    printed = fashion(
        "train", "cmfn", "--config", shop.config, "--out", folder, "--set", "epochs=1", "--set", "width=8"
    )
    results = json.loads(fashion("evaluate", folder, "--json"))
    assert f"{results['test']['auc']['value']:.3f} ±" in printed
    assert all(word in printed for word in ("co-occurrence", "chance", "ColourHistogram + word2vec"))
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")

    lines = as_lines([["0002-navy", "0001-navy"], ["0001-navy", "0050-rust", "0003-sky"]])
    lines.write_csv(tmp_path / "outfits.csv")
    scores = pl.read_csv(io.StringIO(fashion("score", folder, tmp_path / "outfits.csv")))
    assert scores["outfit"].to_list() == ["o0", "o1"]
    assert scores["score"].to_list() == pytest.approx(
        TrainedModel.load(folder).score(lines)["score"].to_list()
    )
