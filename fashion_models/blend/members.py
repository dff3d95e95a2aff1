"""The papers' models within the blend: training them, and taking one over from another catalogue."""

from typing import Any

import numpy as np
import torch

from fashion_models.cmfn.model import CMFN
from fashion_models.deepfmp.model import DeepFMP
from fashion_models.model import Facts, Model, Origin, Task
from fashion_models.pairs.task import PairTask
from fashion_models.training.loop import fit
from fashion_models.training.trainer import build
from storage import UserError

TYPES: dict[str, type[Model]] = {"fit": CMFN, "borrowed_fit": CMFN, "taste": DeepFMP}  # by their signal
FEWEST = 200  # outfits or customers' pairs to train on; from fewer, either model learns only noise
MANY, ITS_PATIENCE = 5000, 4  # with so many outfits an epoch is long, and validation is steady

Member = tuple[Model, int]  # with the number of epochs that validation chose


def rebuilt(signal: str, saved: Facts) -> Model:
    kind = TYPES[signal]
    return kind(kind.settings_type.parse(saved["settings"], f"settings of {kind.__name__}"), saved["facts"])


def trained(signal: str, blend: Task, seed: int, device: torch.device) -> Member | None:
    """None if the shop has too little for that model."""
    kind = TYPES[signal]
    settings = kind.settings_type()
    limits = {"epochs": min(settings.epochs, blend.settings.epochs)}
    if len(blend.catalogue.snapshot.table("outfits").filter(split=blend.split, part="train")) >= MANY:
        limits["patience"] = min(settings.patience, ITS_PATIENCE)
    settings = settings.model_copy(update=limits)
    task: Any = kind.task_type(blend.catalogue, blend.split, settings)
    try:
        if len(task.training) < FEWEST or not _suits(task):
            return None
        questions = task.questions("valid")
    except UserError:  # a part has nothing to ask about
        return None
    model = build(kind, task, seed, device)
    _, epochs = fit(
        model,
        task,
        np.random.default_rng(seed),
        lambda model: task.measure(model.scorer(task.catalogue), questions),
        settings.epochs,
    )
    return model, epochs


def refitted(old: Model, epochs: int, blend: Task, seed: int) -> Member:
    task = old.task_type(blend.catalogue, blend.split, old.settings, refit=True)
    model = build(type(old), task, seed, old.device)
    fit(model, task, np.random.default_rng(seed), None, epochs)
    return model, epochs


def borrowed(origin: Origin) -> Member | None:
    """The origin's CMFN, without the items that it knows by id. It has never known a customer."""
    saved, prefix = {"settings": origin.settings, "facts": origin.facts}, ""
    if origin.model == "blend":
        signals = ["borrowed_fit"] if origin.is_own else ["fit", "borrowed_fit"]
        signal = next((signal for signal in signals if signal in origin.facts["members"]), None)
        if signal is None:
            return None
        saved, prefix = origin.facts["members"][signal], f"members.{signal}."
    elif origin.model != "cmfn":
        raise UserError(f"the blend can start from another blend or from cmfn, but not from {origin.model}")
    settings, facts = {**saved["settings"], "memory": False}, {**saved["facts"], "items": []}
    model = rebuilt("borrowed_fit", {"settings": settings, "facts": facts})
    model.load_state_dict({name: origin.weights[prefix + name] for name in model.state_dict()})
    return model, 0


def _suits(task: Task) -> bool:
    if isinstance(task, PairTask):
        return task.events.is_dated and task.training["user_id"].count() >= FEWEST
    return "image" in task.catalogue.modalities
