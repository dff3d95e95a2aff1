"""What a model and its task owe to the training loop and the commands."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl
import torch
from torch import nn

from fashion_models.catalogue import Catalogue
from fashion_models.metrics import Figure
from fashion_models.settings import Settings
from storage.schemas import Part

Facts = dict[
    str, Any
]  # JSON: what a model takes from the training data before its weights, such as vocabularies


@dataclass(frozen=True)
class Queries:
    """Outfits to score."""

    items: np.ndarray  # one line an outfit: rows of the catalogue in any order, filled up with -1
    users: pl.Series | None = None  # as the store calls them; null for nobody in particular
    times: pl.Series | None = None  # the moments of asking; null for just after the last order or change
    names: pl.Series | None = None  # what a message calls each outfit

    def name(self, line: int) -> str:
        return f"outfit {line + 1 if self.names is None else self.names[int(line)]!r}"


Scorer = Callable[[Queries], np.ndarray]  # one score an outfit; higher is better


class Task(ABC):
    """One split of a store as a family of models learns from it and is examined on it."""

    goal: ClassVar[tuple[str, ...]]  # early stopping follows the mean of these validation figures
    yardstick: ClassVar[str]  # the simple model whose figures are printed beside a trained one's

    def __init__(self, catalogue: Catalogue, split: str, settings: Any, refit: bool = False) -> None:
        """With `refit`, the validation and test parts are training data too."""
        self.catalogue = catalogue
        self.split = split
        self.settings = settings
        self.refit = refit

    @abstractmethod
    def questions(self, part: Part) -> pl.DataFrame:
        """With real ids, since a model's folder keeps them. The same for every model and seed."""

    @staticmethod
    @abstractmethod
    def measure(scorer: Scorer, catalogue: Catalogue, questions: pl.DataFrame) -> dict[str, Figure]: ...


class Model(nn.Module, ABC):
    """Built from its settings and facts alone, so that a folder can bring it back."""

    task_type: ClassVar[type[Task]]
    settings_type: ClassVar[type[Settings]] = Settings
    presets: ClassVar[dict[str, dict[str, Any]]] = {}  # by name, the settings that differ from the default

    def __init__(self, settings: Any, facts: Facts) -> None:
        super().__init__()
        self.settings = settings
        self.facts = facts
        self._anchor: torch.Tensor  # tells the device, also of a model with no weights
        self.register_buffer("_anchor", torch.zeros(()), persistent=False)

    @property
    def device(self) -> torch.device:
        return self._anchor.device

    @classmethod
    def learn_facts(cls, task: Any) -> Facts:
        return {}

    def start(self, task: Any) -> None:
        """Called once before training, to fill buffers from the training data."""

    def batches(self, task: Any, rng: np.random.Generator) -> Iterator[Any]:
        """One epoch. A model with nothing to learn by gradient is never asked."""
        raise NotImplementedError

    def loss(self, batch: Any) -> torch.Tensor:
        raise NotImplementedError

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For AdamW. Biases, gains and other flat parameters do not decay."""
        learned = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [
            {"params": [parameter for parameter in learned if parameter.ndim > 1]},
            {"params": [parameter for parameter in learned if parameter.ndim <= 1], "weight_decay": 0.0},
        ]

    @abstractmethod
    def scorer(self, catalogue: Catalogue) -> Scorer:
        """May keep what it has encoded: ask for a new one when the weights have changed."""
