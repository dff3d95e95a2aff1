"""What every loaded encoder offers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol, Self

import numpy as np

Advance = Callable[[int], object]  # told how many more inputs are done


@dataclass
class Encoded:
    vectors: np.ndarray  # a row for each input; that of a faulty one means nothing
    faults: dict[int, str] = field(default_factory=dict)  # the cause, by row

    @classmethod
    def zeros(cls, rows: int, scales: tuple[int, ...]) -> Self:
        return cls(np.zeros((rows, sum(scales)), np.float32))


class Encoder(Protocol):
    scales: tuple[int, ...]

    def encode(self, keys: Sequence[str], values: Sequence[str], advance: Advance) -> Encoded:
        """`values` are texts, or the paths of photos; `keys` are their hashes."""


class Runtime(Protocol):
    """A network on a device."""

    scales: tuple[int, ...]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        """For each row of the inputs, its scales side by side."""
