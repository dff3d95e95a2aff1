"""`fashion bench-polyvore` and `bench-iqon`."""

from pathlib import Path
from typing import Annotated

import typer

from flows.papers.options import Options

Models = Annotated[str, typer.Option(help="Names or import paths, with commas or spaces between them.")]
Preset = Annotated[str, typer.Option(help="`paper` takes the paper's settings and encoders.")]
Full = Annotated[bool, typer.Option("--full", help="All baselines, ablations and plots, with three seeds.")]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="For each model that has it.")
]
Out = Annotated[Path, typer.Option(help="The folder for the results and the finished trainings.")]
Jobs = Annotated[int, typer.Option(min=1, help="Trainings at a time.")]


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
) -> None:
    """Extract, train, and print the CMFN paper's tables."""
    from flows.papers import polyvore
    from flows.papers.run import run_paper

    print(run_paper(polyvore, folder, _options(out, models, preset, full, changes, jobs)))


def bench_iqon(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="IQON3000, or a folder with a fashion.toml.")],
    models: Models = "",
    preset: Preset = "default",
    full: Full = False,
    changes: Changes = None,
    out: Out = Path("results/iqon"),
    jobs: Jobs = 1,
) -> None:
    """Extract, train, and print the DeepFMP paper's tables."""
    from flows.papers import iqon
    from flows.papers.run import run_paper

    print(run_paper(iqon, folder, _options(out, models, preset, full, changes, jobs)))


def _options(
    out: Path, models: str, preset: str, full: bool, changes: list[str] | None, jobs: int
) -> Options:
    from fashion_models.training.settings import parse_assignments

    names = tuple(models.replace(",", " ").split())
    return Options(out, names, preset, full, parse_assignments(changes or ()), jobs)
