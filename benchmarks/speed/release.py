"""Training the blend, and its backtest, against training DeepFMP and CMFN with release 0.1.0."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.processes import FASHION
from benchmarks.speed.measure import Row, Setup, run, seconds_in_turn
from fashion_features.drawn.shop import draw_shop
from flows.config import load_config
from storage import UserError

RELEASE = "2b7d2a5"
ITS_PACKAGES = ["chardetng-py"]  # that only the release needs


def training(setup: Setup) -> list[Row]:
    """Both read the store that the release extracts, so the config must be one that it understands."""
    if setup.shop and ((store := load_config(setup.shop).store).is_absolute() or store.exists()):
        raise UserError(
            f"{setup.shop} must name a new `store` by a relative path, so that yours stays as it is"
        )
    folder, code = setup.scratch, setup.scratch / "release"
    source = f"git+{Path(__file__).parents[2].as_uri()}@{RELEASE}"
    run(
        [sys.executable, "-m", "pip", "install", "--no-deps", "--target", code, source, *ITS_PACKAGES], folder
    )
    config = setup.shop.resolve() if setup.shop else draw_shop(folder / "shop", image=["resnet50"])

    def release(*arguments: str) -> None:
        run(
            [sys.executable, code / "bin/fashion", *arguments, "--config", config],
            folder,
            PYTHONPATH=str(code),
        )

    def both() -> None:
        for model in ("deepfmp", "cmfn"):
            release("train", model, "--out", model)

    release("extract")
    ours = {
        line: partial(run, [FASHION, *line.split(), "--config", config], folder)
        for line in ("train blend", "backtest")
    }
    seconds, peer = seconds_in_turn({"release": both, **ours}, setup.rounds), "DeepFMP and CMFN in 0.1.0"
    return [
        Row(f"`fashion {line}`", peer, seconds[line], seconds["release"], 1.5, in_seconds=True)
        for line in ours
    ]
