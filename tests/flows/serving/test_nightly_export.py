import shutil

import polars as pl
import pytest

from storage import UserError
from tests.awkward_shop import fashion


@pytest.fixture
def exporting(own_shop, monkeypatch):
    monkeypatch.chdir(own_shop.folder)
    own_shop.configure('[export]\nmodel = "deepfmp"\nout = "out/all.parquet"\nk = 3')
    return own_shop


def recommended():
    return pl.read_parquet("out/all.parquet")["recommended_id"]


def test_the_export_follows_a_refresh_and_a_rollback(exporting):
    assert exporting.extract()["export"]["outcome"] == "written"
    before = recommended()
    favourite = before.mode().min()
    stocked = pl.when(pl.col("id") == favourite).then(pl.lit("false")).otherwise("stocked")
    exporting.change("products.csv", lambda items: items.with_columns(stocked=stocked))
    assert "Wrote out/all.parquet" in fashion("extract")
    assert favourite not in recommended()
    assert "Wrote out/all.parquet" in fashion("rollback")
    assert recommended().equals(before)


def test_it_is_written_again_for_a_new_model_new_settings_or_a_lost_file(exporting):
    def outcome():
        return exporting.extract()["export"]["outcome"]

    assert (outcome(), outcome()) == ("written", "current")
    exporting.train("recent-sales")
    shutil.copytree("recent-sales", "deepfmp", dirs_exist_ok=True)
    assert outcome() == "written"
    exporting.configure('slots = ["top"]')
    assert outcome() == "written"
    shutil.rmtree("out")
    assert outcome() == "written"


def test_a_model_may_be_missing_only_before_the_first_export(exporting):
    shutil.move("deepfmp", "elsewhere")
    assert "train a model into deepfmp" in fashion("extract")
    shutil.move("elsewhere", "deepfmp")
    exporting.extract()
    shutil.rmtree("deepfmp")
    with pytest.raises(UserError, match=r"is live, but out/all\.parquet is out of date: deepfmp holds no"):
        exporting.extract()
    assert len(recommended())
