"""Photos on the CPU. Our time is a whole `fashion extract` into a new store; a peer's is its loop alone."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import polars as pl

from benchmarks.speed.inputs import catalogue_photos, copies, evenly, large_photos
from benchmarks.speed.measure import Row, Setup, in_turn, likeness, table
from benchmarks.speed.peers import BATCH, PlainLoop, bare_runtimes, eight_bit_limit
from storage import FeatureStore, UserError

PEER_PHOTOS = 2 * BATCH  # a loop's rate does not depend on how long it runs
SCALES = (256, 512, 1024, 2048)
PLAIN = "plain timm loop, batch 32"

CONFIG = """
[source]
format = "tables"
path = "."
[source.products]
file = "products.csv"
id = "id"
image = "image"
[features]
text = []
[compute]
device = "cpu"
precision = "{precision}"
"""


class Extraction:
    def __init__(self, photos: list[Path], scratch: Path, precision: str) -> None:
        self._folder = Path(mkdtemp(dir=scratch))
        self._ids = {photo: f"{number}{photo.suffix}" for number, photo in enumerate(photos)}
        for photo, name in self._ids.items():
            shutil.copy(photo, self._folder / name)
        names = list(self._ids.values())
        pl.DataFrame({"id": names, "image": names}).write_csv(self._folder / "products.csv")
        (self._folder / "fashion.toml").write_text(CONFIG.format(precision=precision))

    def __call__(self) -> int:
        shutil.rmtree(self._folder / "store", ignore_errors=True)
        command = [Path(sys.executable).with_name("fashion"), "extract", "--json"]
        done = subprocess.run(command, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise UserError(done.stderr)
        return json.loads(done.stdout)["images_encoded"]

    def vectors(self, photos: list[Path]) -> np.ndarray:
        return FeatureStore(self._folder / "store").snapshot().vectors("resnet50", map(self._ids.get, photos))


class Loop:
    """The plain loop as a rival, warmed up, with its last vectors."""

    def __init__(self, photos: list[Path]) -> None:
        self.photos, self.plain = photos, PlainLoop()
        self.vectors = self.plain.encode(photos[:BATCH])

    def __call__(self) -> int:
        self.vectors = self.plain.encode(self.photos)
        return len(self.photos)

    def likeness(self, ours: Extraction) -> str:
        return likeness(ours.vectors(self.photos), self.vectors, SCALES)


def photos(setup: Setup) -> str:
    paths = catalogue_photos(setup, setup.count)
    _compile(paths[0], setup)
    ours, loop = Extraction(paths, setup.scratch, "float32"), Loop(evenly(paths, PEER_PHOTOS))
    bare = bare_runtimes(loop.plain, loop.photos, setup.scratch)
    rates = in_turn({"plain": loop, "ours": ours, **bare}, setup.rounds)
    fastest = max(bare, key=lambda name: np.median(rates[name]))
    work = f"{len(paths):,} photos"
    return table(
        [
            Row(work, PLAIN, rates["ours"], rates["plain"], "2.2", loop.likeness(ours)),
            Row(work, f"bare {fastest} (best of {len(bare)})", rates["ours"], rates[fastest], "0.85"),
        ]
    )


def int8(setup: Setup) -> str:
    paths = catalogue_photos(setup, 4 * setup.count)  # more, as the store's one calibration is timed too
    _compile(paths[0], setup)
    ours, loop = Extraction(paths, setup.scratch, "int8"), Loop(evenly(paths, PEER_PHOTOS))
    rates = in_turn({"plain": loop, "ours": ours, "limit": eight_bit_limit()}, setup.rounds)
    work = f"{len(paths):,} photos in int8"
    return table(
        [
            Row(work, PLAIN, rates["ours"], rates["plain"], "5", loop.likeness(ours)),
            Row(work, "as many bare eight-bit products", rates["ours"], rates["limit"]),
        ]
    )


def large(setup: Setup) -> str:
    distinct = large_photos(setup, max(1, setup.count // 32))
    paths = copies(distinct, 32, setup.scratch)
    _compile(paths[0], setup)
    ours, loop = Extraction(paths, setup.scratch, "float32"), Loop(paths[: len(distinct)])
    rates = in_turn({"plain": loop, "ours": ours}, setup.rounds)
    work = f"{len(paths):,} photos, 2,000 to 4,000 pixels wide"
    return table([Row(work, PLAIN, rates["ours"], rates["plain"], "2.2", loop.likeness(ours))])


def _compile(photo: Path, setup: Setup) -> None:
    """A machine compiles an encoder once, so that is not timed."""
    Extraction([photo], setup.scratch, "float32")()
