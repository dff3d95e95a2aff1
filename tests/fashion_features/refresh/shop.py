"""A tiny shop whose export changes from night to night."""

import csv
import os
import sys
import time
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from flows.api import extract
from flows.config import load_config
from storage import FeatureStore

COLOURS = "examples.colour_encoder:ColourHistogram"
WATCHED = "tests.fashion_features.refresh.probes:Watched"
FASHION = str(Path(sys.executable).with_name("fashion"))
DAY_ONE = datetime(2025, 3, 1)

CONFIG = """
store = "{store}"
[source]
format = "tables"
{source}
[source.products]
file = "products.csv"
id = "id"
text = "text"
slot = "slot"
category = "slot"
brand = "brand"
price = "price"
image = "image"
[source.slots]
top = "top"
bottom = "bottom"
[source.orders]
file = "orders.csv"
user = "user"
item = "item"
time = "time"
price = "price"
status = "status"
{order}
[features]
image = {image}
text = ["tests.fashion_features.refresh.probes:Letters"]
{more}
"""


class Shop:
    def __init__(self, folder, items=20):
        self.folder, self.config_file, self.store = (
            folder,
            folder / "fashion.toml",
            FeatureStore(folder / "store"),
        )
        (folder / "photos").mkdir(parents=True)
        self.items, self.lines, self.numbers = {}, [], count()
        self.random = np.random.default_rng(0)
        for _ in range(items):
            self.add()
        for day in range(5):
            self.order(day, "i0", "i1")
        self.configure()
        self.export()

    def configure(self, more="", image=(COLOURS,), source="", order='order = "order"'):
        settings = {"more": more, "image": list(image), "source": source, "order": order}
        self.config_file.write_text(CONFIG.format(store=self.store.root, **settings))

    def add(self):
        number = next(self.numbers)
        name = f"i{number}"
        self.items[name] = {
            "id": name,
            "text": f"garment number {number}",
            "slot": ["top", "bottom"][number % 2],
            "brand": f"brand {number % 3}",
            "price": 10 + number,
            "image": f"photos/{name}.png",
        }
        self.paint(name)
        return name

    def paint(self, name):
        """Give the item a photo that no other has had, under the same name."""
        pixels = self.random.integers(256, size=(8, 8, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(self.photo(name))

    def photo(self, name):
        return self.folder / "photos" / f"{name}.png"

    def order(self, day, *items, user="ann", hour=12):
        name, moment = f"o{len(self.lines)}", DAY_ONE + timedelta(days=day, hours=hour)
        for item in items:
            line = {"order": name, "user": user, "item": item, "time": moment, "status": "paid"}
            self.lines.append({**line, "price": self.items[item]["price"]})
        return name

    def export(self, first_day=0, last_day=10_000):
        start, end = DAY_ONE + timedelta(days=first_day), DAY_ONE + timedelta(days=last_day + 1)
        self._write("products.csv", ["id", "text", "slot", "brand", "price", "image"], self.items.values())
        lines = (line for line in self.lines if start <= line["time"] < end)
        self._write("orders.csv", ["order", "user", "item", "time", "price", "status"], lines)

    def extract(self, **options):
        return extract(load_config(self.config_file), **options)

    def night(self, *days, **options):
        self.export(*days)
        return self.extract(**options)

    def fresh_build(self, name="fresh"):
        store = FeatureStore(self.folder / name)
        extract(load_config(self.config_file).model_copy(update={"store": store.root}))
        return store

    def table(self, name):
        return self.store.snapshot().table(name)

    def _write(self, name, columns, rows):
        with (self.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(rows)


def catalogue(store):
    """Today's items and their vectors, as plain values that compare with ==."""
    snapshot = store.snapshot()
    items = snapshot.table("items").filter(retired=False)
    vectors = {
        kept.name: snapshot.vectors(kept.name, items["item_id"]).tolist() for kept in snapshot.encoders()
    }
    return {"items": items.rows(), **vectors}


def contents(store):
    """All that a store knows, apart from the moments at which it was refreshed."""
    snapshot = store.snapshot()
    items = snapshot.table("items")
    return {
        **{name: snapshot.table(name).rows() for name in ("items", "order_lines", "outfits", "user_prices")},
        **{kept.name: snapshot.vectors(kept.name, items["item_id"]).tolist() for kept in snapshot.encoders()},
        "item_changes": snapshot.table("item_changes").drop("time").rows(),
    }


def environment(**settings):
    """For a process that finds the test encoders, and none of the developer's Prefect or Dask settings."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith(("PREFECT_", "DASK_"))}
    return {
        **inherited,
        "PYTHONPATH": str(Path(__file__).parents[3]),
        **{k: str(v) for k, v in settings.items()},
    }


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {condition}"
        time.sleep(0.2)
    return result
