"""`fashion draw`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

from storage import UserError


def draw(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Draw a small made-up shop to try the commands on, and print the path of its config."""
    from fashion_features.drawn.shop import draw_shop

    is_new = not folder.exists()
    if not is_new and any((folder / name).exists() for name in ("products.csv", "orders.csv", "photos")):
        raise UserError(f"{folder} holds a shop's files already. Name a new folder.")
    try:
        print(draw_shop(folder))
    except OSError as error:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        left = "Nothing was kept." if is_new else "Delete the part that was drawn before you try again."
        raise UserError(f"the shop can't be drawn in {folder}: {error.strerror or error}. {left}") from None
