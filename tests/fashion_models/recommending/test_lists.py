import numpy as np
import polars as pl
import pytest
import torch
from scipy.sparse import csr_array

from fashion_models.recommending import shortlist
from fashion_models.recommending.grid import Grid
from fashion_models.recommending.lists import AllLists, _Block, share_kept
from fashion_models.recommending.query import Query
from fashion_models.training import trainer


@pytest.mark.parametrize("name", ["cmfn", "deepfmp", "co-occurrence", "recent-sales"])
def test_the_lists_are_those_of_recommend(awkward, name, monkeypatch):
    monkeypatch.setattr("fashion_models.recommending.lists.COMPANIONS", 1)  # a small shop is exact regardless
    trained = awkward.load(name) if awkward.model(name).exists() else trainer.train(name, awkward.snapshot())
    items, lists = trained.catalogue.items, pl.concat(AllLists(trained, 4))
    lists = lists.with_columns(
        slot=items["slot"].gather(lists["row"]), own=items["slot"].gather(lists["query"])
    )
    pairs = set(lists.select("own", "slot").rows())
    assert {("top", "bottom"), ("bottom", "top")} <= pairs
    assert not any(a == b or "other" in (a, b) or {a, b} == {"full-body", "bottom"} for a, b in pairs)
    for (query, slot), found in list(lists.group_by("query", "slot", maintain_order=True))[::29]:
        asked = Query(trained, items["item_id"][query]).answer(slot, 4)
        assert found["rank"].to_list() == [1, 2, 3, 4]
        assert found["score"].to_list() == pytest.approx(asked["score"].to_list(), abs=1e-5)


@pytest.mark.parametrize("name", ["cmfn", "two-layer", "cosine"])
def test_a_fast_grid_has_the_scorers_scores_for_items_never_worn_together(awkward, name):
    small = {"epochs": 1}
    trained = awkward.load(name) if name == "cmfn" else trainer.train(name, awkward.snapshot(), changes=small)
    items = trained.catalogue.items
    left, right = (np.flatnonzero(items["audience"] == audience) for audience in ("women", "men"))
    grid = Grid(trained.model, trained.scorer, np.arange(len(items)))
    assert grid.is_fast
    expected = grid.pairs(np.repeat(left, len(right)), np.tile(right, len(left)))
    np.testing.assert_allclose(grid(left, right).flatten(), expected, atol=1e-4)


class Planted:
    """Scores of many items: tastes in clusters, a bend, and a bonus that only a few pairs have."""

    def __init__(self, count, is_fast):
        rng = np.random.default_rng(0)
        vectors = rng.normal(size=(30, 12))[rng.integers(30, size=count)] + 0.5 * rng.normal(size=(count, 12))
        self.vectors, self.is_fast, self.scored = vectors.astype(np.float32), is_fast, 0
        self.friend = (np.arange(count) + count // 2) % count

    def __call__(self, queries, candidates):
        self.scored += len(queries) * len(candidates)
        bonus = 100 * (self.friend[queries, None] == candidates) * (not self.is_fast)
        return torch.tensor(self._bent(self.vectors[queries] @ self.vectors[candidates].T) + bonus).float()

    def pairs(self, queries, candidates):
        self.scored += len(queries)
        products = (self.vectors[queries] * self.vectors[candidates]).sum(1)
        return self._bent(products) + 100 * (self.friend[queries] == candidates)

    def _bent(self, products):
        return products + np.maximum(products, 0)


@pytest.mark.parametrize("is_fast", [True, False])
def test_shortlisting_keeps_the_exact_lists_for_a_part_of_the_work(is_fast, monkeypatch):
    monkeypatch.setattr(shortlist, "SMALLEST_POOL", 64)
    count, grid = 8000, Planted(8000, is_fast)
    queries, candidates, products = np.arange(count // 2), np.arange(count // 2, count), np.arange(count) // 2
    worn = csr_array((np.ones(count), (products, np.arange(count) % (count // 2))))[products]
    block = _Block(grid, candidates, products, worn, 10)
    found = pl.concat(block.lists(queries))
    assert grid.scored < (0.7 if is_fast else 0.2) * len(queries) * len(candidates)
    assert found.group_by("query").len()["len"].to_list() == [10] * len(queries)
    assert found.filter(rank=1).select(pl.col("row") == pl.col("query") + count // 2).to_series().all()

    checked = queries[::20]
    scores = grid.pairs(np.repeat(checked, len(candidates)), np.tile(candidates, len(checked)))
    tenth = np.sort(scores.reshape(len(checked), -1, 2).max(2))[:, -10]
    own = found.filter(pl.col("query") % 20 == 0).sort("query", "rank")["score"].to_numpy().reshape(-1, 10)
    kept = (own >= tenth[:, None] - 1e-4).mean()
    assert kept >= 0.95
    assert block.kept == pytest.approx(kept, abs=0.05)


def test_a_shortlist_reaches_past_a_product_of_many_colours():
    products = np.array([0] * 50 + [1, 2, 3, 4])
    _, places = shortlist.leaders(-torch.arange(54.0)[None], products, depth=2, k=2)
    assert set(products[places]) == {0, 1, 2}


def test_the_share_kept_counts_a_miss_and_forgives_a_tie():
    exact = pl.DataFrame({"query": [0, 0, 1, 1], "row": [5, 6, 5, 6], "score": [2.0, 1.0, 2.0, 1.0]})
    found = exact.with_columns(row=pl.Series([5, 7, 5, 8]), score=pl.Series([2.0, 1.0, 2.0, 0.5]))
    assert share_kept(found, exact) == 0.75
