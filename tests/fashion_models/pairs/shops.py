"""Stores for the pair models' tests: edited copies of a drawn shop, and undated outfits."""

import shutil

import numpy as np
import polars as pl

from tests.shops import COLOURS, Shop

QUICK = {"epochs": 1, "wrong_bottoms": 7, "wrong_tops": 1, "learning_rate": 0.02}
NARROW = {"token_width": 8, "image_hidden": 8}  # for the paper preset


def edited(shop, folder, *, products=None, orders=None, config="", rebuild=False):
    """A copy of `shop` after another refresh. `products` and `orders` change those files' frames."""
    copy = Shop(folder)
    shutil.copytree(shop.folder, folder)
    copy.config.write_text(shop.config.read_text().replace(str(shop.folder), str(folder)) + config)
    for name, change in ("products.csv", products), ("orders.csv", orders):
        if change:
            change(pl.read_csv(folder / name, infer_schema=False)).write_csv(folder / name)
    copy.extract(accept_changes=True, rebuild=rebuild)
    return copy


def undated(shop, folder, *, users):
    """The shop's baskets as a file of outfits, as on an outfit-sharing site."""
    copy = Shop(folder)
    shutil.copytree(shop.folder, folder, ignore=shutil.ignore_patterns("store"))
    head = shop.config.read_text().replace(str(shop.folder), str(folder)).partition("[source.orders]")[0]
    outfits = '[source.outfits]\nfile = "orders.csv"\noutfit = "order"\nitem = "item"\n'
    features = f'[features]\nimage = ["{COLOURS}"]\ntext = []\n'
    copy.config.write_text(head + outfits + 'user = "customer"\n' * users + features)
    copy.extract()
    return copy


def score(model, tops, bottoms, user=None, time=None):
    """Each top with the bottom at its place. One top or one bottom may stand for all."""
    pairs = np.stack(np.broadcast_arrays(tops, bottoms), axis=-1).reshape(-1, 2)
    lines = pl.DataFrame({"outfit": np.arange(len(pairs)).repeat(2), "item": pairs.ravel()})
    return model.score(lines.with_columns(user=pl.lit(user, pl.String), time=pl.lit(time)))[
        "score"
    ].to_numpy()


def ids(model, slot):
    return model.catalogue.items.filter(slot=slot)["item_id"].to_list()
