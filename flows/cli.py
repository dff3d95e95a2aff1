"""The `fashion` command."""

import logging
import sys

import typer

from flows.commands import store
from storage import UserError

COMMANDS: list = [
    store.extract,
    store.status,
    store.rollback,
]

app = typer.Typer(
    help="Learn which clothes go together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command()(command)


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("fashion_features", "fashion_models", "flows", "storage"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
