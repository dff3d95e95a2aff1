"""The table of commands."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from flows.cli import demo, finetune, models, papers, recommend, serving, shop, store
from storage.paths import local_path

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
    finetune.finetune,
    models.backtest,
    models.evaluate,
    models.score,
    recommend.recommend,
    recommend.explain,
    serving.export,
    serving.retrain,
    serving.restore_model,
    serving.report,
    papers.tune,
    papers.bench_polyvore,
    papers.bench_iqon,
    demo.draw,
]


def _with_local_paths(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        paths = {name: local_path(value) for name, value in options.items() if isinstance(value, Path)}
        command(**options | paths)

    return run


app = typer.Typer(
    help="Learn which clothes go together.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in COMMANDS:
    app.command()(_with_local_paths(command))
