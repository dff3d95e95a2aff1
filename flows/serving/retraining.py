"""`fashion retrain`: replacing each live model by one that has learned from the newest outfits."""

from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from fashion_features.splits import SplitConfig, split_outfits
from fashion_models import load
from fashion_models.folder import read_card
from fashion_models.succession import try_successor
from flows.config import Config
from flows.curves import save_curves
from flows.serving.exporting import keep_export_current
from storage import FeatureStore, Snapshot, UserError


def retrain(config: Config) -> dict[str, Any]:
    """One model's fault does not hold up the others or the export; it is raised at the end."""
    if not (folders := config.live_models()):
        raise UserError("the config names no live model. Give it [export] model, or [retrain] models.")
    store = FeatureStore(config.store)
    store.snapshot()  # or the lock would make a folder where there is no store
    try:
        held = FileLock(store.root / "RETRAIN.lock", blocking=False).acquire()
    except Timeout:
        raise UserError(
            f"another retraining is using {store.root}. Try again when it has finished."
        ) from None
    models, faults = [], []
    with held:
        for folder in folders:
            try:
                models.append({"folder": str(folder), **_retrain(folder, config)})
            except UserError as error:
                faults.append(f"{folder} was not retrained: {error}")
        export = keep_export_current(config) if models else None
    if faults:
        raise UserError("\n".join(faults))
    return {"models": models, "export": export}


def _retrain(folder: Path, config: Config) -> dict[str, Any]:
    device, fewest = config.compute.device, config.retrain.min_outfits
    live = load(folder, config.store, device)
    trial = try_successor(live, _rolling(live.catalogue.snapshot, live.card.split), fewest, device)
    if trial.successor:
        if read_card(folder) != live.card:
            raise UserError("another model was put there meanwhile, and that one stays")
        trial.successor.save(folder)
        if trial.successor.card.history:
            save_curves(trial.successor.card, folder / "curves.png")
    figures = {name: figure.model_dump(exclude={"chance"}) for name, figure in trial.figures.items()}
    return {"outcome": trial.outcome, "unseen": trial.unseen, "needed": fewest, "auc": figures}


def _rolling(snapshot: Snapshot, split: str) -> Snapshot:
    """Dates that the config fixes would keep every new order out of training."""
    if "time" not in snapshot.table("splits").filter(split=split)["method"]:
        return snapshot
    free = snapshot.table("outfits").filter(split=split).with_columns(split=pl.lit(None, pl.String))
    outfits, splits = split_outfits(free, SplitConfig())
    return snapshot.with_tables(outfits=outfits, splits=splits)
