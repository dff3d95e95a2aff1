"""Training a live model's successor, and judging the two on outfits that neither has seen."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from fashion_models.catalogue import Catalogue
from fashion_models.evaluation.metrics import Estimate
from fashion_models.evaluation.ranking import make_quiz, quiz_figure, take_quiz
from fashion_models.training import trainer
from fashion_models.training.folder import Card
from fashion_models.training.seen import SEEN, is_unseen
from fashion_models.training.trained import TrainedModel
from storage import Snapshot, UserError
from storage.schemas import from_rows


@dataclass(frozen=True)
class Trial:
    outcome: Literal["replaced", "worse", "waiting"]
    unseen: int  # outfits, or customers, that the two were or would be judged on
    figures: dict[str, Estimate]  # AUC within each list: "live", "new" and their paired "difference"
    successor: TrainedModel | None = None  # refitted


def try_successor(live: TrainedModel, snapshot: Snapshot, fewest: int, device: str = "auto") -> Trial:
    """Train anew with the live model's settings. `snapshot` is its catalogue's, with the rolling split."""
    card, settings = live.card, live.model.settings
    if getattr(settings, "protocol", "split") != "split":
        raise UserError(f"protocol {settings.protocol} is for benchmarks. Train the live model without it.")
    fair = with_unseen_test(snapshot, card.split, live.questions[SEEN])
    try:
        task = live.model.task_type(Catalogue(fair, {}), card.split, settings)
        task.questions("valid")
        quiz = make_quiz(task.questions("test"))
    except UserError:  # a part has too few outfits to ask about
        return Trial("waiting", 0, {})
    if (unseen := quiz["group"].n_unique()) < fewest:
        return Trial("waiting", unseen, {})

    new = _train_like(card, fair, device)
    old_scores, new_scores = take_quiz(live, quiz), take_quiz(new, quiz)
    figures = {"live": quiz_figure(quiz, old_scores), "new": quiz_figure(quiz, new_scores)}
    difference = figures["difference"] = quiz_figure(quiz, new_scores, minus=old_scores)
    if difference.value + difference.margin < 0:
        return Trial("worse", unseen, figures)
    return Trial("replaced", unseen, figures, _for_use(new))


def force_successor(card: Card, snapshot: Snapshot, device: str = "auto") -> Trial:
    """For a live model that is outdated, and may not even load."""
    return Trial("replaced", 0, {}, _for_use(_train_like(card, snapshot, device)))


def _train_like(card: Card, snapshot: Snapshot, device: str) -> TrainedModel:
    """In place of an encoder that has gone comes the one of its name, or else the first of its kind."""
    changes = dict(card.settings)
    for used in card.encoders:
        stored = snapshot.encoders(used.modality)
        same = [encoder.name for encoder in stored if encoder.fingerprint == used.fingerprint]
        named = [encoder.name for encoder in stored if encoder.name == used.name]
        changes[used.modality] = next(iter(same + named), None)
    return trainer.train(
        card.model,
        snapshot,
        split=card.split,
        preset=card.preset,
        seed=card.seed,
        changes=changes,
        device=device,
    )


def _for_use(trained: TrainedModel) -> TrainedModel:
    return trainer.refit(trainer.with_baseline(trained))


def with_unseen_test(snapshot: Snapshot, split: str, seen: pl.DataFrame) -> Snapshot:
    """The split, changed so that its test part holds nothing of `seen`.

    Dated windows shrink until both lie among the unseen outfits. Were the new model to stop learning earlier
    than the live one did, it would lose every week for that alone.
    """
    outfits = snapshot.table("outfits").filter(split=split)
    splits = snapshot.table("splits").filter(split=split)
    part, time = pl.col("part"), pl.col("time")
    times = outfits.filter(is_unseen(seen))["time"].drop_nulls().sort()
    if "time" in splits["method"] and len(times):
        later = times.filter(times > times[0])
        middle = max(times[len(times) // 2], later[0]) if len(later) else times[0]
        valid_from, test_from = max(splits["valid_from"][0], times[0]), max(splits["test_from"][0], middle)
        splits = splits.with_columns(valid_from=valid_from, test_from=test_from)
        held_out = (
            pl.when(time >= test_from).then(pl.lit("test")).when(time >= valid_from).then(pl.lit("valid"))
        )
        outfits = outfits.with_columns(part=held_out.otherwise(pl.lit("train")))
    seen_test = (part == "test") & ~is_unseen(seen)
    outfits = outfits.with_columns(part=pl.when(seen_test).then(pl.lit("valid")).otherwise(part))
    return snapshot.with_tables(outfits=outfits, splits=splits, questions=from_rows("questions"))
