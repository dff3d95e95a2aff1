"""The vectorised price statistics against slow, obvious loops."""

from datetime import datetime, timedelta
from statistics import fmean, pstdev

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fashion_features.price.bins import bin_edges, to_bins
from fashion_features.price.features import PriceFeatures
from fashion_features.price.tables import price_tables
from fashion_features.price.timeline import moments
from fashion_features.vocabulary import codes
from storage.schemas import BEGINNING, TABLES, from_rows

NAMES = ("items", "item_changes", "purchases", "outfits", "splits")
PRICES = st.none() | st.sampled_from([0.0, 9.99, 9.99, 20.0, 35.5, 327071.0])


def day(number):
    return datetime(2024, 1, 1) + timedelta(days=number)


def tables_of(**rows):
    tables = {name: from_rows(name, rows.get(name, ())) for name in NAMES}
    return tables | price_tables(tables)


@st.composite
def shops(draw):
    items, changes, purchases = [], [], []
    for number, slot in enumerate(["top", "bottom", "top", "bottom", "shoes"]):
        kind = {name: draw(st.sampled_from(["a", "b", None])) for name in ("category", "brand")}
        items.append({"item_id": str(number), "slot": slot, **kind})
        for time in sorted(draw(st.sets(st.sampled_from([BEGINNING, day(2), day(5)]), min_size=1))):
            changes.append({"item_id": str(number), "time": time, "price": draw(PRICES)})
    for number in range(draw(st.sampled_from([0, 4, 30]))):
        user = draw(st.sampled_from(["ann", "ann", "ann", "ann", "bo", None]))
        basket = {"user_id": user, "basket_id": f"{number:02}", "time": day(draw(st.integers(0, 7)))}
        for item in draw(st.sets(st.sampled_from("01234"), min_size=1)):
            purchases.append({**basket, "item_id": item, "price": draw(PRICES)})
    return {"items": items, "item_changes": changes, "purchases": purchases}


def slow_features(shop, user, top, bottom, time):
    items = {item["item_id"]: item for item in shop["items"]}

    def listed(item, time, arrived_only=False):
        own = [change for change in shop["item_changes"] if change["item_id"] == item]
        earlier = [change for change in own if change["time"] < time]
        return earlier[-1]["price"] if earlier else None if arrived_only else own[0]["price"]

    def spread(prices):
        known = [price for price in prices if price is not None]
        return [fmean(known), pstdev(known)] if known else [None, None]

    lines = []
    for line in sorted(shop["purchases"], key=lambda line: (line["time"], line["basket_id"])):
        price = listed(line["item_id"], line["time"]) if line["price"] is None else line["price"]
        item = items[line["item_id"]]
        if line["user_id"] == user and line["time"] < time and price is not None and item["slot"] != "shoes":
            lines.append({**item, **line, "price": price})

    history = {"top": [], "bottom": [], "combo": []}
    for basket in dict.fromkeys(line["basket_id"] for line in lines):
        own = [line for line in lines if line["basket_id"] == basket]
        means = {s: spread(line["price"] for line in own if line["slot"] == s)[0] for s in ("top", "bottom")}
        means["combo"] = None if None in means.values() else sum(means.values())
        for piece, price in means.items():
            history[piece] += [] if price is None else [price]

    values = [value for prices in history.values() for value in spread(prices[-10:])]
    for item in items[top], items[bottom]:
        values.append(listed(item["item_id"], time))
        for group in "category", "brand":
            peers = [peer for peer in items if item[group] and items[peer][group] == item[group]]
            values += spread(listed(peer, time, arrived_only=True) for peer in peers)
        values += spread(line["price"] for line in lines if item["brand"] and line["brand"] == item["brand"])
    both = [listed(top, time), listed(bottom, time)]
    return [*values, None if None in both else sum(both)]


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(shops())
def test_every_feature_agrees_with_a_loop(shop):
    features = PriceFeatures(tables_of(**shop))
    for user in "ann", "bo", "stranger":
        for top, bottom, number in [(0, 1, 0), (2, 1, 2), (0, 3, 3), (2, 3, 5), (0, 1, 6), (2, 3, 9)]:
            users, times = codes(pl.Series([user]), features.users), moments(pl.Series([day(number)]))
            fast = features.of_pairs(users, np.array([top]), np.array([bottom]), times)
            slow = np.array(slow_features(shop, user, str(top), str(bottom), day(number)), float)
            assert [column[0] for column in fast.values()] == pytest.approx(slow, abs=1e-3, nan_ok=True)


def test_empty_tables_give_empty_tables():
    for name, table in tables_of().items():
        assert table.is_empty()
        assert table.schema == TABLES[name]


def test_an_outlier_that_was_corrected_leaves_no_trace():
    prices = [("a", BEGINNING, 19.99), ("b", BEGINNING, 4901234567890.0), ("b", day(1), 19.99)]
    tables = tables_of(
        items=[{"item_id": item, "brand": "x"} for item in "ab"],
        item_changes=[{"item_id": item, "time": time, "price": price} for item, time, price in prices],
    )
    assert tables["brand_prices"].row(-1) == ("x", day(1), 19.99, 0.0)


def test_edges_come_from_training_pairs_at_the_prices_of_their_day():
    prices = {"t1": 10.0, "t2": 20.0, "t3": 30.0, "t4": 40.0, "b": 5.0}
    parts = {"t1": "train", "t2": "train", "t3": "train", "t4": "test"}
    tables = tables_of(
        items=[{"item_id": item, "slot": "bottom" if item == "b" else "top"} for item in prices],
        item_changes=[{"item_id": item, "time": BEGINNING, "price": price} for item, price in prices.items()]
        + [{"item_id": "t1", "time": day(9), "price": 1.0}],
        outfits=[
            {"split": "s", "part": part, "outfit_id": top, "time": day(1), "position": 0, "items": [top, "b"]}
            for top, part in parts.items()
        ],
        splits=[{"split": "s", "method": "time"}],
    )
    edges = dict(tables["bin_edges"].select("feature", "edges").iter_rows())
    assert (edges["top_price"], edges["combo_price"], edges["bottom_price"]) == ([10, 20], [15, 25], [])


def test_bins_hold_equal_shares():
    values = np.random.default_rng(0).lognormal(size=1000)
    assert np.bincount(to_bins(values, bin_edges(values))).tolist() == [0] + [100] * 10


def test_equal_prices_share_a_bin_and_unknown_has_its_own():
    edges = bin_edges(np.array([5.0] * 90 + [9.0] * 10 + [np.nan] * 50))
    assert to_bins(np.array([np.nan, 0, 5, 9, 99]), edges).tolist() == [0, 1, 1, 2, 2]
