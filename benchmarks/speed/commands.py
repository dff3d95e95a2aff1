"""How soon the short commands end, against a Python that only imports polars."""

import sys
from functools import partial

import polars as pl

from benchmarks.processes import FASHION
from benchmarks.speed.measure import Row, Setup, run, seconds_in_turn
from fashion_features.drawn.shop import draw_shop

PRODUCTS = 50  # in the file that is checked


def commands(setup: Setup) -> list[Row]:
    folder = setup.scratch
    draw_shop(folder, variety=1, baskets=200, image=[], text=[])
    pl.read_csv(folder / "products.csv").head(PRODUCTS).write_csv(folder / "small.csv")
    lines = {
        "polars": [sys.executable, "-c", "import polars"],
        **{line: [FASHION, *line.split()] for line in ("--help", "status", "check small.csv")},
    }
    # With compiled bytecode, as after an installation, whatever the environment says.
    environment = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    for line in [FASHION, "extract"], *lines.values():
        run(line, folder, **environment)
    rivals = {name: partial(run, line, folder, **environment) for name, line in lines.items()}
    seconds = seconds_in_turn(rivals, 5 * setup.rounds)
    peer = seconds.pop("polars")
    return [
        Row(f"`fashion {line}`", '`python -c "import polars"`', ours, peer, 3, in_seconds=True)
        for line, ours in seconds.items()
    ]
