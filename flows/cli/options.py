"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("fashion.toml")

ConfigFile = Annotated[Path, typer.Option("--config", help="The config file.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A trained model's folder.")]
OtherStore = Annotated[Path | None, typer.Option("--store", help="Another store than the model's own.")]
