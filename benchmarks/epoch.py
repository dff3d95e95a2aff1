"""One epoch of a trainer without validation, or as much of it as fits in the CPU time given. Prints JSON."""

import json
from collections.abc import Iterator
from math import ceil, inf
from pathlib import Path
from time import process_time
from typing import Any
from unittest.mock import patch

import numpy as np
import typer

from fashion_models.catalogue import Catalogue
from fashion_models.devices import find_device
from fashion_models.loop import fit
from fashion_models.registry import DEFAULT_PRESET, find_model, make_settings
from fashion_models.training import build
from storage import FeatureStore
from storage.schemas import DEFAULT_SPLIT


def main(name: str, store: Path, cpu_seconds: float = inf) -> None:
    model_type, settings = find_model(name), make_settings(name, DEFAULT_PRESET, {})
    catalogue = Catalogue.by_name(FeatureStore(store).snapshot())
    task: Any = model_type.task_type(catalogue, DEFAULT_SPLIT, settings)
    model, random = build(model_type, task, 0, find_device("auto")), np.random.default_rng(0)
    starts: list[float] = []

    def while_time_lasts(batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            starts.append(process_time())
            yield batch
            if process_time() - starts[0] > cpu_seconds:
                return

    with patch.object(model, "batches", return_value=while_time_lasts(model.batches(task, random))):
        fit(model, task, random, None, epochs=1)
    steps = max(ceil(len(task.training) / settings.batch_size), len(starts))
    print(json.dumps({"done": len(starts), "steps": steps, "cpu_seconds": process_time() - starts[0]}))


if __name__ == "__main__":
    typer.run(main)
