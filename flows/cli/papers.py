"""`fashion tune`, `bench-polyvore` and `bench-iqon`."""

from pathlib import Path
from typing import Annotated

import typer

from flows.cli.options import ConfigFile, Split
from flows.config import DEFAULT_CONFIG, load_config
from flows.papers.options import USUAL_TRIALS, Options

Models = Annotated[str, typer.Option(help="Names or import paths, with commas or spaces between them.")]
Preset = Annotated[str, typer.Option(help="`paper` takes the paper's settings and encoders.")]
Full = Annotated[bool, typer.Option("--full", help="All baselines, ablations and plots, with three seeds.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For each model that has it.")
]
Out = Annotated[Path, typer.Option(help="The folder for the results and the finished trainings.")]
Jobs = Annotated[int, typer.Option(min=1, help="Trainings at a time.")]
Trials = Annotated[
    int | None,
    typer.Option(
        min=1, help=f"Settings that each model tries.  [default: {USUAL_TRIALS} with --full, else 1]"
    ),
]


def tune(
    model: Annotated[str, typer.Argument(help="cmfn, deepfmp, a baseline's name, or module:Class.")],
    trials: Annotated[int, typer.Option(min=1, help="Settings to try, the defaults first.")] = USUAL_TRIALS,
    config: ConfigFile = DEFAULT_CONFIG,
    split: Split = None,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Fix a setting.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for the finished trainings.")] = Path("results/tune"),
    jobs: Jobs = 1,
) -> None:
    """Search a model's settings on the validation part, as the benchmarks do."""
    loaded = load_config(config)

    from fashion_models.training.settings import parse_assignments
    from flows.papers.search import run_tune

    options = Options(out, changes=parse_assignments(changes or ()), jobs=jobs, trials=trials)
    print(run_tune(model, loaded, split, options))


def bench_polyvore(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Left out, the official release.")
    ] = None,
    models: Models = "",
    preset: Preset = "default",
    full: Full = False,
    changes: Changes = None,
    out: Out = Path("results/polyvore"),
    jobs: Jobs = 1,
    trials: Trials = None,
) -> None:
    """Extract, train, and print the CMFN paper's tables."""
    from flows.papers import polyvore
    from flows.papers.run import run_paper

    print(run_paper(polyvore, folder, _options(out, models, preset, full, changes, jobs, trials)))


def bench_iqon(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="IQON3000, or a folder with a fashion.toml.")],
    models: Models = "",
    preset: Preset = "default",
    full: Full = False,
    changes: Changes = None,
    out: Out = Path("results/iqon"),
    jobs: Jobs = 1,
    trials: Trials = None,
) -> None:
    """Extract, train, and print the DeepFMP paper's tables."""
    from flows.papers import iqon
    from flows.papers.run import run_paper

    print(run_paper(iqon, folder, _options(out, models, preset, full, changes, jobs, trials)))


def _options(
    out: Path, models: str, preset: str, full: bool, changes: list[str] | None, jobs: int, trials: int | None
) -> Options:
    from fashion_models.training.settings import parse_assignments

    names = tuple(models.replace(",", " ").split())
    trials = trials or (USUAL_TRIALS if full and preset == "default" else 1)
    return Options(out, names, preset, full, parse_assignments(changes or ()), jobs, trials)
