"""Replacing each live model by one that has learned from the newest outfits, and the way back."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from fashion_features.refresh.splits import SplitConfig, split_outfits
from fashion_models import load
from fashion_models.training.folder import read_card, read_folder
from fashion_models.training.outdated import why_outdated
from fashion_models.training.retraining import force_successor, try_successor
from fashion_models.training.seen import SEEN
from fashion_models.training.trained import TrainedModel
from flows.config import Config
from flows.exports.renewing import keep_export_current
from flows.saving import save_model
from flows.summaries import describe_restoring, describe_retraining
from storage import FeatureStore, Snapshot, UserError


def retrain(config: Config, folders: Sequence[Path] = ()) -> dict[str, Any]:
    """One model's fault does not hold up the others or the export; it is raised at the end."""
    if not (folders := folders or config.live_models()):
        raise UserError(
            "the config names no live model. Name a folder, or give it [export] model or [retrain] models."
        )
    store = FeatureStore(config.store)
    store.snapshot()  # or the lock would make a folder where there is no store
    try:
        held = FileLock(store.root / "RETRAIN.lock", blocking=False).acquire()
    except Timeout:
        raise UserError(
            f"another retraining is using {store.root}. Try again when it has finished."
        ) from None
    summary: dict[str, Any] = {"models": [], "export": None}
    faults: dict[str, Exception] = {}
    with held:
        for folder in folders:
            try:
                summary["models"].append({"folder": str(folder), **_retrain(folder, config)})
            except (UserError, OSError) as error:
                faults[f"{folder} was not retrained: {error}"] = error
        try:
            summary["export"] = keep_export_current(config) if summary["models"] else None
        except (UserError, OSError) as error:
            faults[str(error)] = error
    if faults:
        # The flow tries again after an OSError, which may pass.
        kind = OSError if any(isinstance(error, OSError) for error in faults.values()) else UserError
        raise kind("\n".join([*faults, *describe_retraining(summary)]))
    return summary


def restore_model(folder: Path, config: Config | None) -> dict[str, Any]:
    """Swap a folder's model and its previous one. The export of a `config` that uses it is renewed."""
    previous = TrainedModel.load(folder, config.store if config else None, "cpu", previous=True)
    card = previous.card
    if card.predates(previous.catalogue.snapshot.manifest.forgotten):
        raise UserError(
            f"the previous model in {folder} is from before a customer was forgotten, so it is not restored. "
            f"`fashion retrain {folder}` trains one without them."
        )
    save_model(previous, folder)
    summary = {
        "folder": str(folder),
        **card.model_dump(mode="json", include={"model", "snapshot", "created"}),
    }
    try:
        return {**summary, "export": config and keep_export_current(config)}
    except (UserError, OSError) as error:
        raise UserError(f"{error}\n{describe_restoring(summary)}") from None


def _retrain(folder: Path, config: Config) -> dict[str, Any]:
    device, fewest = config.compute.device, config.retrain.min_outfits
    card, _, _, questions = read_folder(folder)
    snapshot = FeatureStore(config.store).snapshot()
    if reason := why_outdated(card, questions[SEEN], snapshot):
        trial = force_successor(card, _rolling(snapshot, card.split), device)
    else:
        live = load(folder, config.store, device)
        trial = try_successor(live, _rolling(live.catalogue.snapshot, card.split), fewest, device)
    if trial.successor:
        if read_card(folder) != card:
            raise UserError("another model was put there meanwhile, and that one stays")
        save_model(trial.successor, folder)
    figures = {name: figure.model_dump(exclude={"chance"}) for name, figure in trial.figures.items()}
    return {
        "outcome": trial.outcome,
        "reason": reason,
        "unseen": trial.unseen,
        "needed": fewest,
        "auc": figures,
    }


def _rolling(snapshot: Snapshot, split: str) -> Snapshot:
    """Dates that the config fixes would keep every new order out of training."""
    if "time" not in snapshot.table("splits").filter(split=split)["method"]:
        return snapshot
    free = snapshot.table("outfits").filter(split=split).with_columns(split=pl.lit(None, pl.String))
    outfits, splits = split_outfits(free, SplitConfig())
    return snapshot.with_tables(outfits=outfits, splits=splits)
