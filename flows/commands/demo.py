"""`fashion draw`."""

from pathlib import Path
from typing import Annotated

import typer


def draw(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Draw a small made-up shop to try the commands on, and print the path of its config."""
    from fashion_features.drawn.shop import draw_shop

    print(draw_shop(folder))
