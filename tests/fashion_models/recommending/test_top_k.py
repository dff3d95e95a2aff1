import numpy as np
import polars as pl
import torch

from fashion_models.recommending.top_k import best_places, share_kept


def test_the_best_places_go_past_a_product_of_many_colours():
    products = np.array([0] * 50 + [1, 2, 3, 4])
    _, columns = best_places(-torch.arange(54.0)[None], products, k=2)
    assert set(products[columns]) == {0, 1, 2}


def test_the_best_places_are_as_many_as_were_asked_for():
    _, columns = best_places(-torch.arange(54.0)[None], np.arange(54), k=2, least=20)
    assert columns.tolist() == list(range(20))


def test_the_share_kept_counts_a_miss_and_forgives_a_tie():
    exact = pl.DataFrame({"query": [0, 0, 1, 1], "row": [5, 6, 5, 6], "score": [2.0, 1.0, 2.0, 1.0]})
    found = exact.with_columns(row=pl.Series([5, 7, 5, 8]), score=pl.Series([2.0, 1.0, 2.0, 0.5]))
    assert share_kept(found, exact) == 0.75
