"""The export's lists: the best k of every slot for every item, a batch of queries at a time."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

import numpy as np
import polars as pl
from tqdm import tqdm

from fashion_models.recommending.candidates import CheapScores, bought_together, outfit_matrix, summed_by
from fashion_models.recommending.ranker import Ranker, in_tiles
from fashion_models.recommending.rules import WEARABLE, can_score, eligible, missing_slots
from fashion_models.recommending.top_k import Places, best_places, share_kept, top_k

EXACT_UP_TO = 700  # queries or items, whichever are fewer, for a model of pairs
CANDIDATES, PER_PLACE = 200, 5  # of a query by cheap scores, and more for each place in its list
BOUGHT_TOGETHER = 100  # further candidates of a query, at most
PROBES, CHECKED = 24, 32  # queries of a block that are scored exactly: to fit cheap scores, and to check them
SCORES_AT_ONCE, QUERIES_AT_ONCE = 1 << 25, 2048

Block = tuple[np.ndarray, np.ndarray]  # rows of some queries, and of the items that all of them may get
Sources = Callable[[np.ndarray, np.ndarray], list[Places]]  # a block's candidates, by source


class AllLists:
    """Yields frames of `query`, `rank`, `row` and `score`. Afterwards `kept` tells how exact they are."""

    def __init__(
        self, ranker: Ranker, k: int, slots: Collection[str] = WEARABLE, rows: np.ndarray | None = None
    ) -> None:
        """The queries are `rows`, or all of today's wearable items, sold out or not."""
        self._ranker, self._k, self._blocks = ranker, k, list(_blocks(ranker, slots, rows))
        self._products = ranker.catalogue.items["product_id"].rank("dense").to_numpy().astype(np.int64)
        is_used = np.zeros(len(ranker.catalogue), bool)
        for queries, items in self._blocks:
            is_used[queries] = is_used[items] = True
        self._grid, self._outfits = ranker.grid(np.flatnonzero(is_used)), outfit_matrix(ranker)
        self.kept = 1.0  # the estimated share of the exact lists' entries that were found

    def __iter__(self) -> Iterator[pl.DataFrame]:
        total, self.kept = sum(len(queries) for queries, _ in self._blocks), 1.0
        with tqdm(total=total, unit=" lists", delay=2, leave=False, disable=None) as progress:
            for queries, items in self._blocks:
                sources: Sources = self._exact_sources
                if self._ranker.model.pieces and min(len(queries), len(items)) > EXACT_UP_TO:
                    sources, kept = self._cheap_sources(queries, items)
                    self.kept -= (1 - kept) * len(queries) / total
                size = int(np.clip(SCORES_AT_ONCE // len(items), 1, QUERIES_AT_ONCE))
                for batch in np.array_split(queries, -(-len(queries) // size)):
                    yield self._lists(batch, items, sources)
                    progress.update(len(batch))

    def _exact_sources(self, queries: np.ndarray, items: np.ndarray) -> list[Places]:
        """A fast grid may leave out a bonus for items that were worn together, so all of those are added."""
        best = best_places(self._grid(queries, items), self._products[items], self._k)
        return [best, bought_together(self._outfits, queries, items, len(items))]

    def _cheap_sources(self, queries: np.ndarray, items: np.ndarray) -> tuple[Sources, float]:
        """And the share of the exact lists that they keep, on other queries than they were fitted to."""
        sample = np.random.default_rng(0).choice(queries, PROBES + CHECKED, replace=False)
        probes, checked = np.split(sample, [PROBES])
        cheap = in_tiles(CheapScores(self._ranker, self._outfits, self._grid, probes, items))
        of_product = summed_by(self._products, self._outfits)[self._products]
        least = CANDIDATES + PER_PLACE * self._k

        def sources(queries: np.ndarray, items: np.ndarray) -> list[Places]:
            best = best_places(cheap(queries, items), self._products[items], self._k, least)
            return [best, bought_together(of_product, queries, items, BOUGHT_TOGETHER)]

        lists = partial(self._lists, checked, items)
        return sources, share_kept(lists(sources), lists(self._exact_sources))

    def _lists(self, queries: np.ndarray, items: np.ndarray, sources: Sources) -> pl.DataFrame:
        """The model itself ranks the candidates."""
        lines, columns = map(np.concatenate, zip(*sources(queries, items), strict=True))
        asking, rows = queries[lines], items[columns]
        pairs = pl.DataFrame({"query": asking, "row": rows, "product": self._products[rows]})
        pairs = pairs.filter(self._products[asking] != self._products[rows]).unique().sort("query", "row")
        scores = self._ranker.pair_scores(pairs["query"].to_numpy(), pairs["row"].to_numpy())
        return top_k(pairs.with_columns(score=scores), self._k).drop("product")


def _blocks(ranker: Ranker, slots: Collection[str], rows: np.ndarray | None) -> Iterator[Block]:
    items, pieces = ranker.catalogue.items.with_columns(row=pl.int_range(pl.len())), ranker.model.pieces
    asked = items if rows is None else items[rows]
    asked = asked.filter(~pl.col("retired"), pl.col("slot").is_in(WEARABLE))
    # CMFN takes one matrix product for each pair of categories, so few of them should share a tile.
    by_category = pl.col("row").sort_by("coarse_category", "row")
    groups = asked.group_by("slot", "audience").agg(by_category).sort("slot", "audience")
    for own, audience, queries in groups.rows():
        partners = missing_slots(pieces, [own]) + ["other"] * can_score(pieces, [own, "other"])
        for slot in dict.fromkeys(partners):
            if slot in slots and len(offered := eligible(items, [slot], [audience])):
                yield np.array(queries), items[offered].select(by_category)["row"].to_numpy(writable=True)
