"""A trained model's folder. `model.json` names the other files and is replaced last, so a save is atomic."""

import json
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
import safetensors.torch
import torch
from pydantic import Field

from fashion_models.loop import Epoch
from fashion_models.metrics import Figure
from fashion_models.model import Facts
from storage import UserError
from storage.files import KEY_LENGTH, content_key, write_atomically, write_by_content
from storage.manifest import VectorSet
from storage.records import Record

FORMAT_VERSION = 1
CARD = "model.json"
WEIGHTS, FACTS = "weights.safetensors", "facts.json"


class Card(Record):
    """What `model.json` holds."""

    format_version: int = FORMAT_VERSION
    model: str
    preset: str
    seed: int
    settings: dict[str, Any]
    split: str
    store: Path
    snapshot: str
    created: datetime
    encoders: tuple[VectorSet, ...]
    refit: bool = False  # trained again on all parts; the figures and history are from before that
    device: str
    seconds: float
    best_epoch: int
    history: tuple[Epoch, ...]
    figures: dict[str, dict[str, Figure]]  # by part
    yardstick: dict[str, dict[str, Figure]] = Field(default_factory=dict)  # a simple model's test figures
    files: dict[str, str] = Field(default_factory=dict)


def write_folder(
    folder: Path,
    card: Card,
    facts: Facts,
    weights: Mapping[str, torch.Tensor],
    questions: Mapping[str, pl.DataFrame],
) -> None:
    replaced = set(read_card(folder).files.values()) if (folder / CARD).exists() else set()
    tensors = {name: tensor.cpu().contiguous().clone() for name, tensor in weights.items()}
    writers: dict[str, Any] = {
        WEIGHTS: lambda path: path.write_bytes(safetensors.torch.save(tensors)),
        FACTS: lambda path: path.write_text(json.dumps(facts)),
        **{f"{part}.parquet": frame.write_parquet for part, frame in questions.items()},
    }
    files = {role: write_by_content(folder, f".{role}", write).name for role, write in writers.items()}
    content = card.model_copy(update={"files": files}).model_dump_json(indent=1).encode()
    write_atomically(folder / CARD, lambda path: path.write_bytes(content))
    for name in replaced.difference(files.values()):
        (folder / Path(name).name).unlink(missing_ok=True)


def read_folder(folder: Path) -> tuple[Card, Facts, dict[str, torch.Tensor], dict[str, pl.DataFrame]]:
    card = read_card(folder)
    try:
        contents = {role: _read_whole(folder / Path(name).name) for role, name in card.files.items()}
    except FileNotFoundError as error:
        if read_card(folder) != card:  # a retraining has just replaced the model
            return read_folder(folder)
        raise UserError(f"{error.filename} is missing. Copy the whole folder, or train again.") from None
    facts, weights = json.loads(contents.pop(FACTS)), safetensors.torch.load(contents.pop(WEIGHTS))
    return card, facts, weights, {Path(role).stem: pl.read_parquet(data) for role, data in contents.items()}


def read_card(folder: Path) -> Card:
    path = folder / CARD
    try:
        data = json.loads(path.read_bytes())
        version = data["format_version"]
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"{folder} holds no trained model. Make one with `fashion train`.") from None
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{path} is damaged, or is no trained model's description") from None
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} has format version {version}; this release reads {FORMAT_VERSION}. Upgrade it."
        )
    return Card.parse(data, path)


def _read_whole(path: Path) -> bytes:
    content = path.read_bytes()
    if content_key(content) != path.name[:KEY_LENGTH]:
        raise UserError(f"{path} is damaged: it no longer has the hash in its name")
    return content
