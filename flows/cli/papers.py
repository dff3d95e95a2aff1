"""`fashion bench-polyvore` and `bench-iqon`."""

from pathlib import Path
from types import ModuleType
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

    options = _options(polyvore, models, preset, full, changes, out, jobs)
    folder = folder or polyvore.download()
    is_maryland = (folder / "train_no_dup.json").exists()
    _run(polyvore, folder, "maryland-polyvore" if is_maryland else "polyvore-outfits", options)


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

    _run(iqon, folder, "iqon3000", _options(iqon, models, preset, full, changes, out, jobs))


def _options(
    benchmark: ModuleType,
    models: str,
    preset: str,
    full: bool,
    changes: list[str] | None,
    out: Path,
    jobs: int,
) -> Options:
    from fashion_models.training.settings import parse_assignments
    from flows.papers.run import check_options

    options = Options(
        out, tuple(models.replace(",", " ").split()), preset, full, parse_assignments(changes or ()), jobs
    )
    check_options(options, benchmark.MAIN_MODEL)
    return options


def _run(benchmark: ModuleType, folder: Path, source_format: str, options: Options) -> None:
    """A benchmark is a module with `MAIN_MODEL`, `PAPER_ENCODERS` and `sections(snapshot, options)`."""
    from flows.papers.data import benchmark_config, extracted
    from flows.papers.run import run_sections

    config = benchmark_config(
        folder, source_format, benchmark.PAPER_ENCODERS if options.preset == "paper" else {}
    )
    snapshot = extracted(config)
    sections = benchmark.sections(snapshot, options)
    print(
        run_sections(
            f"Results on {folder.resolve().name}", sections, snapshot, options, config.compute.device
        )
    )
