"""A drawn shop with all that recommending must mind, and a small model of each family trained on it."""

import shutil
from functools import cache

import polars as pl
import pytest
from typer.testing import CliRunner

from fashion_models import load
from fashion_models.training import trainer
from flows.cli.commands import app
from tests.shops import Shop, drawn_shop

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">[red]{{7*7}}'
FORMULA = "=1+2"
SMALL = {
    "cmfn": {"epochs": 3, "width": 16, "batch_size": 64, "learning_rate": 0.01},
    "deepfmp": {"epochs": 1},
}
TOP, BOTTOM, SHOES, DRESS = (
    "0001-navy",
    "0002-navy",
    "0003-navy",
    "0006-navy",
)  # for women, as are all of 1 to 48
CUSTOMER = "c0003@shop.example"


def fashion(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


class TrainedShop(Shop):
    def model(self, name):
        return self.folder / name

    def train(self, name, refit=False, **changes):
        trained = trainer.train(name, self.snapshot(), changes=SMALL.get(name, {}) | changes)
        trained = trainer.with_baseline(trained)
        (trainer.refit(trained) if refit else trained).save(self.model(name))
        return self.model(name)

    def load(self, name):
        return load(self.model(name), self.store)

    def change(self, file, how):
        how(pl.read_csv(self.folder / file, infer_schema=False)).write_csv(self.folder / file)

    def configure(self, tables):
        self.config.write_text(f"{self.config.read_text()}\n{tables}\n")

    def copy(self, folder):
        shutil.copytree(self.folder, folder)
        copied = TrainedShop(folder)
        copied.config.write_text(self.config.read_text().replace(str(self.folder), str(folder)))
        return copied


@cache
def _build(folder):
    shop = TrainedShop(drawn_shop(folder, noise=0.05).folder)
    shop.change("products.csv", _awkward)
    shop.change("orders.csv", lambda lines: lines.with_columns(pl.col("customer") + "@shop.example"))
    columns = 'image = "photo"\navailable = "stocked"\naudience = "gender"'
    shop.config.write_text(shop.config.read_text().replace('image = "photo"', columns))
    shop.extract()
    for name in SMALL:
        shop.train(name)
    return shop


def _awkward(items):
    number, place = pl.col("product").cast(int), pl.int_range(pl.len())
    items = items.with_columns(
        gender=pl.when(number <= 48).then(pl.lit("women")).when(number <= 84).then(pl.lit("men")),
        stocked=place % 7 != 3,
        price=pl.when(place % 11 != 5).then("price"),
        photo=pl.when(place % 13 != 12).then("photo"),
        name=pl.when(place % 2 == 0).then(pl.lit(MARKUP)).otherwise(FORMULA + pl.col("name")),
        colour=pl.when(pl.col("colour") == "sky").then(pl.lit(FORMULA)).otherwise("colour"),
    )
    bottom = items.filter(id=BOTTOM)
    extras = [
        bottom.with_columns(id=pl.lit("gift"), product=pl.lit("gift"), slot=pl.lit("other")),
        bottom.with_columns(id=pl.lit("=id"), product=pl.lit("@product")),
        bottom.with_columns(id=pl.lit("same-product"), product=pl.lit("0001")),  # the other half of TOP's set
    ]
    return pl.concat([items, *extras])


@pytest.fixture
def awkward(tmp_path_factory):
    """Shared by all tests, which must not change it."""
    return _build(tmp_path_factory.getbasetemp() / "awkward-shop")


@pytest.fixture
def own_shop(awkward, tmp_path):
    return awkward.copy(tmp_path / "shop")
