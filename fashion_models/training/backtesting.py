"""Backtests of a model that has just been trained, and of models that are trained for the purpose."""

from collections.abc import Sequence
from datetime import datetime

from fashion_models.backtest.hits import LaterBaskets
from fashion_models.backtest.past import before, usual_cut
from fashion_models.backtest.results import Backtest, compare
from fashion_models.catalogue import Catalogue
from fashion_models.evaluation.leaks import refuse_seen_orders
from fashion_models.recommending.config import ListsConfig
from fashion_models.training import trainer
from fashion_models.training.trained import TrainedModel
from storage import Snapshot, UserError

BACKTESTED = ("blend", "cmfn", "deepfmp")  # some baselines would take hours to list a whole catalogue


def backtest_anew(
    names: Sequence[str], snapshot: Snapshot, cut: datetime, lists: ListsConfig, seed: int, device: str
) -> Backtest:
    later = LaterBaskets(snapshot, cut)
    if not len(later):
        raise UserError(
            f"no basket from {cut} on holds two items that can be worn together. Name an earlier --cut."
        )
    refuse_seen_orders(Catalogue.by_name(snapshot), later.outfits)  # now, not after the training
    past = before(snapshot, cut)
    return compare({name: for_lists(name, past, lists, seed, device) for name in names}, past, later, cut)


def for_lists(name: str, past: Snapshot, lists: ListsConfig, seed: int, device: str) -> TrainedModel:
    """No list of a backtest is personal, so the blend gives the same ones without its DeepFMP."""
    changes = {"deepfmp": False} if name == "blend" else {}
    return trainer.train(name, past, seed=seed, changes=changes, device=device, parts=(), lists=lists)


def judged(trained: TrainedModel) -> TrainedModel:
    """With the simple model's test metrics, and with a backtest if the test part has dated baskets."""
    trained, snapshot = trainer.with_baseline(trained), trained.catalogue.snapshot
    cut = usual_cut(snapshot) if trained.name in BACKTESTED else None
    if cut is None or not len(later := LaterBaskets(snapshot, cut)):
        return trained
    return trainer.with_card(
        trained, backtest=compare({trained.name: trained}, before(snapshot, cut), later, cut)
    )
