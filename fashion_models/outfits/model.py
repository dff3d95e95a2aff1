"""The base of outfit models: encode each item once, then score outfits from the codes."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import softplus

from fashion_models.catalogue import Catalogue
from fashion_models.model import Facts, Model, Scorer
from fashion_models.outfits.items import Codes, ItemReader, Items, Standardiser
from fashion_models.outfits.sampling import Replacements
from fashion_models.outfits.scorer import OutfitScorer
from fashion_models.outfits.task import OutfitTask
from fashion_models.settings import Settings
from fashion_models.vocabulary import learn_vocabulary
from storage import UserError


class OutfitSettings(Settings):
    standardise: bool = True  # each stored feature, over the training items
    photo_only: float = Field(default=0.1, ge=0, le=1)  # share of training items shown without text and kind


@dataclass(frozen=True)
class Batch:
    items: Items  # distinct, and sorted by category
    outfits: Tensor  # one line an outfit: rows of `items`, filled up with -1
    negatives: Tensor  # the same outfits, with each item replaced by another of its category


class OutfitModel(Model):
    task_type = OutfitTask
    settings_type: ClassVar[type[Settings]] = OutfitSettings
    needs_vectors: ClassVar[bool] = True
    in_batch_negatives: bool = False  # then negatives bring no more items to encode

    def __init__(self, settings: OutfitSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        self.image_scales: list[int] = facts["image_scales"]
        self.image_width, self.text_width = sum(self.image_scales), facts["text_width"]
        self.standard_image, self.standard_text = (
            Standardiser(self.image_width),
            Standardiser(self.text_width),
        )

    @abstractmethod
    def embed(self, items: Items) -> Tensor:
        """One row an item."""

    @abstractmethod
    def forward(self, codes: Codes, outfits: Tensor) -> Tensor:
        """A score for each line of `outfits`, which holds rows of `codes` and is filled up with -1."""

    def loss(self, batch: Batch) -> Tensor:
        codes = self.encode(batch.items)
        return cross_entropy(*self(codes, torch.cat([batch.outfits, batch.negatives])).chunk(2))

    @classmethod
    def learn_facts(cls, task: OutfitTask) -> Facts:
        catalogue, entries = task.catalogue, task.training_entries
        if cls.needs_vectors and not catalogue.encoders:
            raise UserError(f"{cls.__name__} needs an image or a text encoder. List one under [features].")
        return {
            "image_scales": list(catalogue.scales("image")),
            "text_width": catalogue.width("text"),
            "categories": learn_vocabulary(entries["coarse_category"]),
            "kinds": learn_vocabulary(entries["category"]),
            "items": [],  # a model that knows items by their id lists them here
        }

    def start(self, task: OutfitTask) -> None:
        self._reader = ItemReader(task.catalogue, self.facts, self.device)
        self._replacements = Replacements(task.training, task.groups)
        if self.needs_vectors and self.settings.standardise:
            rows = np.unique(task.training[task.training >= 0])
            self.standard_image.fit(task.catalogue, "image", rows)
            self.standard_text.fit(task.catalogue, "text", rows)

    def standardised(self, items: Items) -> Items:
        image = self.standard_image(items.image, items.has_image)
        return replace(items, image=image, text=self.standard_text(items.text, items.has_text))

    def encode(self, items: Items) -> Codes:
        return Codes(self.embed(self.standardised(items)), items.category, items.identity)

    def batches(self, task: OutfitTask, rng: np.random.Generator) -> Iterator[Batch]:
        order = rng.permutation(len(task.training))
        for lines in np.array_split(order, -(-len(order) // self.settings.batch_size)):
            outfits = task.training[lines]
            outfits = outfits[:, : (outfits >= 0).sum(1).max()]
            replacements = (
                Replacements(outfits, task.groups) if self.in_batch_negatives else self._replacements
            )
            both = np.stack([outfits, replacements.replace_all(outfits, rng)])
            present, size = both >= 0, len(task.catalogue)
            keys, places = np.unique(
                self._reader.category[both[present]] * size + both[present], return_inverse=True
            )
            both[present] = places
            items = self._reader.read(keys % size, rng.random(len(keys)) < self.settings.photo_only)
            yield Batch(items, *torch.as_tensor(both, device=self.device))

    def scorer(self, catalogue: Catalogue) -> Scorer:
        return OutfitScorer(ItemReader(catalogue, self.facts, self.device), self.encode, self.forward)


class PairwiseModel(OutfitModel):
    """An outfit scores the mean of its pairs, so neither the order of its items nor padding can matter."""

    @abstractmethod
    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        """Row by row, and the same with the sides swapped."""

    def forward(self, codes: Codes, outfits: Tensor) -> Tensor:
        lines, left, right = outfit_pairs(outfits)
        return mean_by_line(self.pair_scores(codes.take(left), codes.take(right)), lines, len(outfits))


def outfit_pairs(outfits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For each pair of items within an outfit: that outfit's line, and the two items."""
    places = torch.triu_indices(outfits.shape[1], outfits.shape[1], 1, device=outfits.device)
    left, right = outfits[:, places[0]], outfits[:, places[1]]
    lines, pairs = ((left >= 0) & (right >= 0)).nonzero(as_tuple=True)
    return lines, left[lines, pairs], right[lines, pairs]


def mean_by_line(values: Tensor, lines: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, lines, values) / lines.bincount(minlength=count)


def cross_entropy(real: Tensor, made_up: Tensor) -> Tensor:
    """Binary cross-entropy on the logits of as many real outfits as made-up ones."""
    return (softplus(-real).mean() + softplus(made_up).mean()) / 2
