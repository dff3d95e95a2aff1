"""Run the sections, and print each one's table as Markdown."""

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from benchmarks.speed import gpu, photos, texts, trainers
from benchmarks.speed.measure import Setup, log
from fashion_features.devices import count_cores
from storage.errors import UserError, unknown

# Each returns its Markdown.
SECTIONS: dict[str, Callable[[Setup], str]] = {
    "photos": photos.photos,
    "int8": photos.int8,
    "large": photos.large,
    "texts": texts.texts,
    "gpu": gpu.gpu,
    "trainers": trainers.trainers,
}


def main(
    folder: Annotated[Path | None, typer.Argument(help="Photos to use in place of drawn ones.")] = None,
    lines: Annotated[Path | None, typer.Option("--texts", help="A file of texts, one a line.")] = None,
    only: Annotated[list[str] | None, typer.Option(help=f"One of: {', '.join(SECTIONS)}.")] = None,
    count: Annotated[int, typer.Option(min=2, help="Photos or texts in an extraction.")] = 1024,
    rounds: Annotated[int, typer.Option(min=1)] = 3,
) -> None:
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    try:
        for name in set(only or ()) - SECTIONS.keys():
            raise UserError(unknown("section", name, SECTIONS))
        print(
            f"{count_cores()} cores. Medians of {rounds} rounds; a ratio above 1 means that ours is faster."
        )
        for name in only or SECTIONS:
            with TemporaryDirectory() as scratch:
                found = SECTIONS[name](Setup(Path(scratch), folder, lines, count, rounds))
            print(f"\n## {name}\n\n{found}", flush=True)
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    typer.run(main)
