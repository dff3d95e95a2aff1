"""A benchmark's trainings. A finished one is kept under a key of its data, settings and code."""

import inspect
import json
import logging
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch

import fashion_features.price
import fashion_models
from fashion_models.registry import find_model
from fashion_models.training.folder import Card
from fashion_models.training.loop import Diverged
from fashion_models.training.settings import DEFAULT_PRESET, make_settings
from fashion_models.training.trainer import train
from flows.papers.options import Options
from storage import FeatureStore, Snapshot
from storage.files import content_key, write_atomically
from storage.schemas import Part

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cell:
    model: str
    split: str
    preset: str
    seed: int
    changes: str  # as JSON, so that a cell can be a key; only what differs from the preset
    parts: tuple[Part, ...]

    def __str__(self) -> str:
        return f"{self.model} ({self.preset}) on {self.split}, seed {self.seed}, {self.changes}"


def make_cells(
    options: Options,
    model: str,
    split: str,
    changes: dict[str, Any] | None = None,
    parts: tuple[Part, ...] = ("valid", "test"),
) -> tuple[Cell, ...]:
    """One cell for each seed. `changes` come on top of the user's."""
    model_type = find_model(model)
    preset = options.preset if options.preset in model_type.presets else DEFAULT_PRESET
    chosen = {
        key: value for key, value in options.changes.items() if key in model_type.settings_type.model_fields
    }
    plain = make_settings(model, preset, {}).model_dump(mode="json")
    changed = make_settings(model, preset, {**chosen, **(changes or {})}).model_dump(mode="json")
    differences = json.dumps({key: value for key, value in changed.items() if value != plain[key]})
    return tuple(Cell(model, split, preset, seed, differences, parts) for seed in options.seeds)


def run_cells(
    cells: Iterable[Cell], snapshot: Snapshot, options: Options, device: str
) -> dict[Cell, Card | None]:
    """None for a training whose loss diverged, as a sweep's highest learning rate may."""
    paths = {cell: options.out / "cells" / f"{_key(cell, snapshot)}.json" for cell in cells}
    missing = [cell for cell, path in paths.items() if not path.exists()]
    log.info("%d trainings, of which %d are kept from an earlier run", len(paths), len(paths) - len(missing))
    work, targets = partial(_run, snapshot.root, snapshot.id, device), [paths[cell] for cell in missing]
    if options.jobs == 1:
        _follow(missing, map(work, missing, targets))
    else:
        threads = max(1, torch.get_num_threads() // options.jobs)
        with ProcessPoolExecutor(
            options.jobs, get_context("spawn"), torch.set_num_threads, (threads,)
        ) as pool:
            _follow(missing, pool.map(work, missing, targets))
    kept = {cell: json.loads(path.read_bytes()) for cell, path in paths.items()}
    return {cell: card and Card.parse(card, paths[cell]) for cell, card in kept.items()}


def _follow(cells: Sequence[Cell], outcomes: Iterable[None]) -> None:
    for number, (cell, _) in enumerate(zip(cells, outcomes, strict=True), 1):
        log.info("%d of %d done: %s", number, len(cells), cell)


def _run(store: Path, snapshot_id: str, device: str, cell: Cell, path: Path) -> None:
    snapshot = FeatureStore(store).snapshot(snapshot_id)
    try:
        content = train(
            cell.model,
            snapshot,
            split=cell.split,
            preset=cell.preset,
            seed=cell.seed,
            changes=json.loads(cell.changes),
            device=device,
            parts=cell.parts,
        ).card.model_dump_json()
    except Diverged:
        content = "null"
    write_atomically(path, lambda temporary: temporary.write_text(content))


def _key(cell: Cell, snapshot: Snapshot) -> str:
    manifest = snapshot.manifest
    data = [manifest.tables, [(stored.name, stored.fingerprint) for stored in manifest.vectors]]
    return content_key(json.dumps([repr(cell), data, _code_key(cell.model), torch.__version__]).encode())


@cache
def _code_key(model: str) -> str:
    """Our own sources, and those of a user's model."""
    folders = [Path(inspect.getfile(package)).parent for package in (fashion_models, fashion_features.price)]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    files += [Path(inspect.getfile(base)) for base in find_model(model).__mro__[:-1]]
    return content_key(b"".join(file.read_bytes() for file in files))
