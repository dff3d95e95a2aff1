"""The best k of every slot for every item, a few hundred queries at a time."""

from collections.abc import Collection, Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from tqdm import tqdm

from fashion_models.recommending.estimate import Pairs
from fashion_models.recommending.grid import Grid
from fashion_models.recommending.ranker import Ranker
from fashion_models.recommending.rules import WEARABLE, best_of, can_score, eligible, missing_slots
from fashion_models.recommending.shortlist import GROUP, Shortlists, is_worth_it, leaders

COMPANIONS = 100  # of a query, at most, unless the grid is one that leaves their bonus out
CHECKED = 32  # shortlisted lists of each kind that are compared with the exact ones
SCORES_AT_ONCE = 1 << 22


class AllLists:
    """Yields frames of `query`, `rank`, `row` and `score`. Afterwards `kept` tells how exact they are."""

    def __init__(
        self,
        ranker: Ranker,
        k: int,
        slots: Collection[str] = WEARABLE,
        rows: np.ndarray | None = None,
    ) -> None:
        """The queries are `rows`, or all of today's wearable items, sold out or not."""
        catalogue, pieces, self._k = ranker.catalogue, ranker.model.pieces, k
        items = catalogue.items.with_columns(row=pl.int_range(pl.len()))
        asking = (items if rows is None else items[rows]).filter(
            ~pl.col("retired"), pl.col("slot").is_in(WEARABLE)
        )
        self._blocks = []
        for own, audience, queries in (
            asking.group_by("slot", "audience").agg("row").sort("slot", "audience").rows()
        ):
            partners = missing_slots(pieces, [own]) + ["other"] * can_score(pieces, [own, "other"])
            for slot in dict.fromkeys(partners):
                if slot in slots and len(candidates := eligible(items, [slot], [audience])):
                    self._blocks.append((np.array(queries), candidates))

        used = np.unique(
            np.concatenate([np.zeros(0, np.int64), *(side for block in self._blocks for side in block)])
        )
        self._grid = Grid(ranker.model, ranker.scorer, used)
        self._products = items["product_id"].rank("dense").to_numpy().astype(np.int64)
        # A fast grid leaves out a bonus for the very items. An estimate may also miss one for their products.
        kin = np.arange(len(items)) if self._grid.is_fast else self._products
        outfits = catalogue.snapshot.table("outfits").filter(split=ranker.split)
        worn = outfits.select("items", outfit=pl.int_range(pl.len())).explode("items").drop_nulls()
        places = kin[catalogue.rows(worn["items"])], worn["outfit"].to_numpy()
        self._worn = csr_array((np.ones(len(worn), np.float32), places), (len(items) + 1, len(outfits)))[kin]
        self._kept: list[tuple[float, int]] = []

    @property
    def kept(self) -> float:
        """The estimated share of the exact lists' entries that were found."""
        lists = sum(count for _, count in self._kept)
        return sum(share * count for share, count in self._kept) / lists if lists else 1.0

    def __iter__(self) -> Iterator[pl.DataFrame]:
        total = sum(len(queries) for queries, _ in self._blocks)
        with tqdm(total=total, unit=" lists", delay=2, leave=False, disable=None) as progress:
            for queries, candidates in self._blocks:
                block = _Block(self._grid, candidates, self._products, self._worn, self._k)
                for lists in block.lists(queries):
                    progress.update(lists["query"].n_unique())
                    yield lists
                self._kept.append((block.kept, len(queries)))


class _Block:
    """Queries that share their candidates. `worn` marks the outfits of each row of the catalogue."""

    def __init__(
        self, grid: Grid, candidates: np.ndarray, products: np.ndarray, worn: csr_array, k: int
    ) -> None:
        self._grid, self._candidates, self._products, self._k = grid, candidates, products, k
        self._worn, self._wearing = worn, worn[candidates].T.tocsr()
        self.kept = 1.0

    def lists(self, queries: np.ndarray) -> Iterator[pl.DataFrame]:
        if not is_worth_it(self._grid, len(queries), len(self._candidates)):
            yield from self._exact(queries)
            return
        own = self._products[self._candidates]
        checked, found = np.random.default_rng(1).choice(queries, CHECKED, replace=False), []
        for group, pairs in Shortlists(self._grid, queries, self._candidates, own, self._companions, self._k):
            lists = self._finished(group, pairs)
            found.append(lists.filter(pl.col("query").is_in(checked.tolist())))
            yield lists
        self.kept = share_kept(pl.concat(found), pl.concat(self._exact(checked)))

    def _exact(self, queries: np.ndarray) -> Iterator[pl.DataFrame]:
        size = int(np.clip(SCORES_AT_ONCE // len(self._candidates), CHECKED, 4 * GROUP))
        for part in np.array_split(queries, -(-len(queries) // size)):
            scores = self._grid(part, self._candidates)
            yield self._finished(part, leaders(scores, self._products[self._candidates], self._k, self._k))

    def _companions(self, queries: np.ndarray) -> Pairs:
        """What has been worn with each query: a model may know those pairs by heart."""
        together = (self._worn[queries] @ self._wearing).tocoo()
        counted = pl.DataFrame({"line": together.row, "place": together.col, "count": together.data})
        is_frequent = pl.col("count").rank("ordinal", descending=True).over("line") <= COMPANIONS
        most = counted if self._grid.is_fast else counted.filter(is_frequent)
        return most["line"].to_numpy().astype(np.int64), most["place"].to_numpy().astype(np.int64)

    def _finished(self, queries: np.ndarray, shortlisted: Pairs) -> pl.DataFrame:
        lines, places = map(np.concatenate, zip(shortlisted, self._companions(queries), strict=True))
        lines, places = np.divmod(np.unique(lines * len(self._candidates) + places), len(self._candidates))
        queries, rows = queries[lines], self._candidates[places]
        allowed = self._products[queries] != self._products[rows]
        queries, rows = queries[allowed], rows[allowed]
        scored = {"query": queries, "row": rows, "product": self._products[rows]}
        return best_of(pl.DataFrame({**scored, "score": self._grid.pairs(queries, rows)}), self._k).drop(
            "product"
        )


def share_kept(found: pl.DataFrame, exact: pl.DataFrame) -> float:
    """Of the entries of the exact lists. An item that ties with a list's last one is as good as that."""
    last = exact.group_by("query").agg(last=pl.col("score").min())
    is_right = pl.struct("query", "row").is_in(exact.select(pl.struct("query", "row")).to_series().implode())
    right = found.join(last, on="query").filter(is_right | (pl.col("score") == pl.col("last")))
    return len(right) / len(exact) if len(exact) else 1.0
