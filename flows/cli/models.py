"""`fashion train`, `evaluate` and `score`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.options import DEFAULT_CONFIG, AsJson, ConfigFile, ModelFolder, OtherStore
from flows.config import load_config
from storage import FeatureStore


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
    settings = load_config(config)
    snapshot = FeatureStore(settings.store).snapshot()

    from fashion_models.training import trainer
    from fashion_models.training.folder import standing_card
    from fashion_models.training.settings import parse_assignments
    from flows.results import describe_results
    from flows.saving import save_model

    out = out or settings.model_folder(model)
    out.resolve().mkdir(parents=True, exist_ok=True)  # these two fail now, not after the training
    standing_card(out)
    trained = trainer.train(
        model,
        snapshot,
        split=split,
        preset=preset,
        seed=seed,
        changes=parse_assignments(changes or ()),
        device=settings.compute.device,
    )
    trained = trainer.with_baseline(trained)
    if refit:
        trained = trainer.refit(trained)
    curves = save_model(trained, out)
    print(describe_results(trained.card, trained.card.metrics["test"]))
    print(f"\nModel: {out}")
    if curves:
        print(f"Validation curves: {curves}")


def evaluate(folder: ModelFolder, as_json: AsJson = False, store: OtherStore = None) -> None:
    """Score a model's own test questions against the current snapshot."""
    from fashion_models.training.trained import TrainedModel
    from flows.results import describe_results, results_as_json

    trained = TrainedModel.load(folder, store)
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
    from fashion_models.training.trained import TrainedModel
    from flows.cli.outfit_file import read_outfit_file
    from flows.printing import as_csv

    trained = TrainedModel.load(folder, store)
    sys.stdout.write(as_csv(trained.score(read_outfit_file(file, trained.catalogue.snapshot))))
