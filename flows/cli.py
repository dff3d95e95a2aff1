"""The `fashion` command."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

import typer

from flows.commands import bench, demo, models, recommend, shop, store
from storage import UserError

COMMANDS: list[Callable[..., None]] = [
    shop.init,
    shop.check,
    store.extract,
    store.status,
    store.rollback,
    shop.forget,
    store.flow,
    store.schedule,
    models.train,
    models.evaluate,
    models.score,
    recommend.recommend,
    recommend.explain,
    recommend.export,
    recommend.retrain,
    recommend.report,
    bench.bench_polyvore,
    bench.bench_iqon,
    demo.draw,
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
    # Threads that spin while they wait make training many times slower beside a refresh.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    logging.basicConfig(format="%(message)s")
    for package in ("fashion_features", "fashion_models", "flows", "storage"):
        logging.getLogger(package).setLevel(logging.INFO)
    sys.path.append(str(Path.cwd()))  # where a user's own model or encoder is looked for last
    try:
        app()
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
