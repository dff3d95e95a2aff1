"""Either task's questions in one form: an outfit with a gap, and answers for it with the right one first.

Two models that take the same quiz can be compared question by question, which is far sharper than
comparing their intervals.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from fashion_models.evaluation.metrics import Estimate, list_auc, mean_estimate
from fashion_models.queries import Queries
from fashion_models.training.trained import TrainedModel
from storage.schemas import TEXT, TEXTS, TIME


def make_quiz(questions: pl.DataFrame) -> pl.DataFrame:
    """Columns `given`, `answers`, `user`, `time`, and a `group` that questions share if they are related."""
    if "kind" in questions.columns:
        right = pl.col("answers").list.get(pl.col("label"))
        wrong = (
            pl.col("answers").list.head(pl.col("label")),
            pl.col("answers").list.slice(pl.col("label") + 1),
        )
        return questions.filter(kind="blank").select(
            given="items",
            answers=pl.concat_list(right, *wrong),
            user=pl.lit(None, TEXT),
            time=pl.lit(None, TIME),
            group=pl.concat_list("items", right).list.sort().list.join("\x1f").rank("dense"),
        )
    return questions.select(
        given=pl.concat_list("top"),
        answers=pl.concat_list("bottom", "other_bottoms"),
        user="user_id",
        time="time",
        group=pl.coalesce("user_id", "outfit_id").rank("dense"),
    )


def take_quiz(trained: TrainedModel, quiz: pl.DataFrame) -> np.ndarray:
    """One line a question: the score of its outfit with each answer. NaN pads a short list."""
    answers, given = (trained.catalogue.padded_rows(quiz[name]) for name in ("answers", "given"))
    lines, places = np.nonzero(answers >= 0)
    outfits = np.column_stack([answers[lines, places], given[lines]])
    scores = np.full(answers.shape, np.nan)
    scores[lines, places] = trained.scorer(
        Queries(outfits, quiz["user"].gather(lines), quiz["time"].gather(lines))
    )
    return scores


def quiz_figure(
    quiz: pl.DataFrame,
    scores: np.ndarray,
    minus: np.ndarray | None = None,
    metric: Callable[[np.ndarray], np.ndarray] = list_auc,
) -> Estimate:
    """The metric's mean; or with a second model's scores as `minus`, the paired difference."""
    values = metric(scores) - (0 if minus is None else metric(minus))
    return mean_estimate(values, quiz["group"].to_numpy())


def widened(quiz: pl.DataFrame, items: pl.DataFrame, length: int, rng: np.random.Generator) -> pl.DataFrame:
    """With up to `length` answers a question: other questions' right ones, of its category and audience."""
    kinds = items.select(right="item_id", kind=pl.struct("coarse_category", "audience").rank("dense"))
    asked = quiz.with_columns(right=pl.col("answers").list.first()).join(
        kinds, on="right", maintain_order="left"
    )
    pools = dict(asked.group_by("kind").agg(pl.col("right").unique().sort()).rows())
    answers = [
        [right, *(other for other in rng.permutation(pools[kind]).tolist() if other not in (right, *given))][
            :length
        ]
        for right, kind, given in asked.select("right", "kind", "given").rows()
    ]
    return quiz.with_columns(answers=pl.Series(answers, dtype=TEXTS)).filter(pl.col("answers").list.len() > 1)
