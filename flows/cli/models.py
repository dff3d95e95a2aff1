"""`fashion train`, `evaluate` and `score`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from fashion_models import load
from flows.cli.options import AsJson, ConfigFile, ModelFolder, OtherStore
from flows.config import DEFAULT_CONFIG, load_config


def train(
    model: Annotated[str, typer.Argument(help="deepfmp, cmfn, a baseline's name, or module:Class.")],
    out: Annotated[Path | None, typer.Option(help="The model's folder.  [default: models/MODEL]")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    split: Annotated[str | None, typer.Option(help="Required where the source has several.")] = None,
    preset: Annotated[str, typer.Option(help="`paper` follows the model's paper.")] = "default",
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="After the test, train again on all the data.")
    ] = False,
) -> None:
    """Train a model on the store's current snapshot, and print its test figures."""
    loaded = load_config(config)

    from fashion_models.training.settings import parse_assignments
    from flows import api
    from flows.results import describe_results
    from flows.saving import CURVES

    out, settings = out or loaded.model_folder(model), parse_assignments(changes or ())
    card = api.train(
        model, loaded, out=out, split=split, preset=preset, seed=seed, settings=settings, refit=refit
    ).card
    print(f"{describe_results(card, card.metrics['test'])}\n\nModel: {out}")
    if (out / CURVES).exists():
        print(f"Validation curves: {out / CURVES}")


def evaluate(folder: ModelFolder, as_json: AsJson = False, store: OtherStore = None) -> None:
    """Score a model's own test questions against the current snapshot."""
    from flows.results import describe_results, results_as_json

    trained = load(folder, store)
    figures = trained.evaluate()
    print(
        json.dumps(results_as_json(trained.card, figures))
        if as_json
        else describe_results(trained.card, figures)
    )


def score(
    folder: ModelFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE.csv", help="Columns outfit,item[,user,time].")],
    store: OtherStore = None,
) -> None:
    """Print outfit,score for each outfit of a file. Higher is better."""
    from flows.cli.outfit_file import read_outfit_file
    from flows.printing import as_csv

    trained = load(folder, store)
    sys.stdout.write(as_csv(trained.score(read_outfit_file(file, trained.catalogue.snapshot))))
