"""Drawing a question's wrong answers, and measuring a scorer on questions."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.special import log_softmax

from fashion_features.price.timeline import UNKNOWN, codes, distinct
from fashion_models.catalogue import Catalogue
from fashion_models.evaluation.metrics import Estimate, auc, list_auc, mean_estimate, ndcg, recall
from fashion_models.queries import Queries, Scorer

LISTS_AT_ONCE = 2048  # all of IQON3000's test lists together would take 0.7 GB

_RANKING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "auc": list_auc,
    **{f"recall@{k}": partial(recall, k=k) for k in (5, 10)},
    **{f"ndcg@{k}": partial(ndcg, k=k) for k in (5, 10)},
}


def draw_others(
    ids: pl.Series, pool: pl.Series, barred: pl.Series, count: int, rng: np.random.Generator
) -> pl.Series:
    """For each list of barred rows, the ids of `count` other rows of the pool, or of as many as remain."""
    rows = pool.unique().to_numpy()
    rows = rows[ids.gather(rows).arg_sort()]  # the catalogue's order must not matter
    drawn = []
    for unwanted in barred:
        enough = rng.choice(rows, min(len(rows), count + len(unwanted)), replace=False)
        drawn.append(ids.gather(enough[~np.isin(enough, unwanted.to_numpy())][:count]))
    return pl.Series(drawn, dtype=pl.List(pl.String))


def measure(scorer: Scorer, catalogue: Catalogue, questions: pl.DataFrame) -> dict[str, Estimate]:
    """Ranking figures within each list; or, where tops are replaced too, protocol A's AUC over all pairs."""
    bottoms = catalogue.padded_rows(questions.select(pl.concat_list("bottom", "other_bottoms")).to_series())
    tops = catalogue.rows(questions["top"])[:, None]
    scores = _scores(scorer, questions, tops, bottoms)
    if "other_tops" in questions.columns:
        others = _scores(scorer, questions, catalogue.padded_rows(questions["other_tops"]), bottoms[:, :1])
        return _pooled_figures(np.hstack([scores, others]))

    users = codes(questions["user_id"], distinct(questions["user_id"]))
    groups = np.where(users == UNKNOWN, -1 - np.arange(len(users)), users)
    constant = np.where(np.isnan(scores), np.nan, 0.0)
    figures = {
        name: mean_estimate(metric(scores), groups, chance=float(metric(constant).mean()))
        for name, metric in _RANKING.items()
    }
    losses = -log_softmax(np.nan_to_num(scores, nan=-np.inf), axis=1)[:, 0]
    return {**figures, "loss": mean_estimate(losses, groups)}


def _scores(scorer: Scorer, questions: pl.DataFrame, tops: np.ndarray, bottoms: np.ndarray) -> np.ndarray:
    """One line a question, NaN where its list has ended."""
    scores = np.full(np.broadcast_shapes(tops.shape, bottoms.shape), np.nan)
    for start in range(0, len(scores), LISTS_AT_ONCE):
        chunk = slice(start, start + LISTS_AT_ONCE)
        pairs = np.stack(np.broadcast_arrays(tops[chunk], bottoms[chunk]), axis=-1)
        real = (pairs != UNKNOWN).all(axis=-1)
        lines = start + real.nonzero()[0]
        users, times = (questions[column].gather(lines) for column in ("user_id", "time"))
        scores[chunk][real] = scorer(Queries(pairs[real], users, times))
    return scores


def _pooled_figures(scores: np.ndarray) -> dict[str, Estimate]:
    labels = np.broadcast_to(np.arange(scores.shape[1]) == 0, scores.shape)
    losses = np.logaddexp(0, np.where(labels, -scores, scores)).mean(axis=1)
    return {"auc": auc(labels.ravel(), scores.ravel()), "loss": mean_estimate(losses)}
