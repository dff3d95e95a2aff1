"""Training a live model's replacement, and judging the two on outfits that neither has seen."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl

from fashion_features.refresh.splits import SplitConfig, part_by, split_outfits
from fashion_models.catalogue import Catalogue
from fashion_models.evaluation.metrics import Metrics, list_auc
from fashion_models.evaluation.ranking import mean_metric, paired_difference, score_answers
from fashion_models.training import trainer
from fashion_models.training.folder import Card, read_card, read_folder
from fashion_models.training.outdated import why_outdated
from fashion_models.training.seen import SEEN, is_unseen
from fashion_models.training.trained import TrainedModel
from storage import FeatureStore, Snapshot, UserError
from storage.schemas import from_rows


@dataclass(frozen=True)
class Decision:
    outcome: Literal["replaced", "worse", "waiting"]
    unseen: int = 0  # outfits, or customers, that the two were or would be judged on
    auc: Metrics = field(default_factory=dict)  # within each list: "live", "new" and their "difference"
    replacement: TrainedModel | None = None  # refitted, for the caller to save
    reason: str | None = None  # why the live model had to go without a comparison


def retrain_model(folder: Path, store: Path, fewest: int, device: str = "auto") -> Decision:
    """Train anew with the live model's settings, unless there are under `fewest` outfits to judge on."""
    card, _, _, questions = read_folder(folder)
    snapshot = FeatureStore(store).snapshot()
    if reason := why_outdated(card, questions[SEEN], snapshot):  # it may not even load
        new = _train_like(card, _with_rolling_split(snapshot, card.split), device)
        decision = Decision("replaced", replacement=_for_use(new), reason=reason)
    else:
        decision = _challenge(TrainedModel.load(folder, store, device), fewest, device)
    if decision.replacement and read_card(folder) != card:
        raise UserError("another model was put there meanwhile, and that one stays")
    return decision


def previous_model(folder: Path, store: Path | None) -> TrainedModel:
    """The one that the folder's model replaced, if it may go live again."""
    previous = TrainedModel.load(folder, store, "cpu", previous=True)
    if previous.card.predates(previous.catalogue.snapshot.manifest.forgotten):
        raise UserError(
            f"the previous model in {folder} is from before a customer was forgotten, so it is not restored. "
            f"`fashion retrain {folder}` trains one without them."
        )
    return previous


def _challenge(live: TrainedModel, fewest: int, device: str) -> Decision:
    live.task.check_retrainable()
    split = live.card.split
    fair = with_unseen_test(_with_rolling_split(live.catalogue.snapshot, split), split, live.questions[SEEN])
    try:
        task = live.model.task_type(Catalogue(fair, {}), split, live.model.settings)
        task.questions("valid")
        ranking = task.ranking(task.questions("test"))
    except UserError:  # a part has too few outfits to ask about
        return Decision("waiting")
    if (unseen := ranking["group"].n_unique()) < fewest:
        return Decision("waiting", unseen)

    new = _train_like(live.card, fair, device)
    old_scores, new_scores = (score_answers(model.scorer, model.catalogue, ranking) for model in (live, new))
    auc = {
        "live": mean_metric(ranking, list_auc, old_scores),
        "new": mean_metric(ranking, list_auc, new_scores),
        "difference": paired_difference(ranking, list_auc, new_scores, old_scores),
    }
    if auc["difference"].value + auc["difference"].margin < 0:
        return Decision("worse", unseen, auc)
    return Decision("replaced", unseen, auc, _for_use(new))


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


def _with_rolling_split(snapshot: Snapshot, split: str) -> Snapshot:
    """Dates that the config fixes would keep every new order out of training."""
    if "time" not in snapshot.table("splits").filter(split=split)["method"]:
        return snapshot
    free = snapshot.table("outfits").filter(split=split).with_columns(split=pl.lit(None, pl.String))
    outfits, splits = split_outfits(free, SplitConfig())
    return snapshot.with_tables(outfits=outfits, splits=splits)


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
        outfits = outfits.with_columns(part=part_by(time, valid_from, test_from))
    seen_test = (part == "test") & ~is_unseen(seen)
    outfits = outfits.with_columns(part=pl.when(seen_test).then(pl.lit("valid")).otherwise(part))
    return snapshot.with_tables(outfits=outfits, splits=splits, questions=from_rows("questions"))
