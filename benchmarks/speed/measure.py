"""What the sections share. Machines are noisy, so rivals take turns, and only ratios within a round count."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

log = logging.getLogger("benchmarks")

Rates = list[float]  # one for each round


@dataclass(frozen=True)
class Setup:
    scratch: Path  # an empty folder
    photos: Path | None  # the user's, in place of drawn ones
    texts: Path | None
    count: int  # photos or texts in an extraction
    rounds: int


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    ours: Rates
    theirs: Rates
    target: str = ""
    note: str = ""

    def cells(self) -> list[str]:
        ratios = np.divide(self.ours, self.theirs)
        ratio = f"**{np.median(ratios):.2f}** ({ratios.min():.2f} to {ratios.max():.2f})"
        rates = [f"{median(self.ours):,.1f}", f"{median(self.theirs):,.1f}"]
        return [self.work, self.peer, *rates, ratio, self.target, self.note]


def table(rows: list[Row]) -> str:
    head = ["Work", "Peer", "Ours, a second", "Peer, a second", "Ratio (range)", "Target", "Vectors"]
    return "\n".join(
        f"| {' | '.join(cells)} |" for cells in [head, ["---"] * len(head), *map(Row.cells, rows)]
    )


def in_turn(rivals: Mapping[str, Callable[[], int]], rounds: int) -> dict[str, Rates]:
    """Each rival does its work and returns how many things it did."""
    rates: dict[str, Rates] = {name: [] for name in rivals}
    for number in range(rounds):
        for name in reversed(list(rivals)) if number % 2 else rivals:
            started, worked = perf_counter(), _cpu_seconds()
            count = rivals[name]()
            seconds = perf_counter() - started
            rates[name].append(count / seconds)
            cores = (_cpu_seconds() - worked) / seconds  # far fewer than there are: something else is running
            log.info("round %d, %s: %.1f a second on %.2f cores", number + 1, name, count / seconds, cores)
    return rates


def _cpu_seconds() -> float:
    """Of this process and its finished children."""
    return sum(os.times()[:4])


def cosines(ours: np.ndarray, theirs: np.ndarray, scales: tuple[int, ...]) -> np.ndarray:
    """Shape (rows, scales)."""
    edges = np.cumsum(scales)[:-1]
    parts = zip(np.hsplit(ours.astype(float), edges), np.hsplit(theirs.astype(float), edges), strict=True)
    norm = np.linalg.norm
    return np.transpose([(a * b).sum(1) / norm(a, axis=1) / norm(b, axis=1) for a, b in parts])


def likeness(ours: np.ndarray, theirs: np.ndarray, scales: tuple[int, ...]) -> str:
    found = cosines(ours, theirs, scales)
    least = np.floor(found.min() * 1e5) / 1e5
    return f"least cosine {least:.5f}" + (
        f", worst stage's mean {found.mean(0).min():.3f}" if least < 0.999 else ""
    )
