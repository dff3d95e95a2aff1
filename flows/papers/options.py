"""What a user may choose of a benchmark."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    out: Path
    models: tuple[str, ...] = ()  # none means the benchmark's own choice
    preset: str = "default"  # for the models that have it
    full: bool = False
    changes: dict[str, Any] = field(default_factory=dict)  # each for the models that have that setting
    jobs: int = 1

    @property
    def seeds(self) -> tuple[int, ...]:
        return (0, 1, 2) if self.full else (0,)
