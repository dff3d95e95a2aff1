"""Outfit baselines that only count the training outfits."""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from fashion_models.model import Facts
from fashion_models.outfits.counts import PairCounts, learn_counts
from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.model import OutfitSettings, PairwiseModel
from fashion_models.outfits.task import OutfitTask
from fashion_models.vocabulary import learn_vocabulary, look_up


class CountingSettings(OutfitSettings):
    image: str | None = "none"
    text: str | None = "none"


class CoOccurrenceSettings(CountingSettings):
    damping: float = Field(default=0.25, ge=0)  # a count is divided by both items' own counts to this power


class Popularity(PairwiseModel):
    """The mean logarithm of how many training outfits hold each item."""

    settings_type = CountingSettings
    needs_vectors = False
    outfit_counts: Tensor

    def __init__(self, settings: CountingSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        self.register_buffer("outfit_counts", torch.zeros(len(facts["items"]) + 1))

    @classmethod
    def learn_facts(cls, task: OutfitTask) -> Facts:
        return {**super().learn_facts(task), "items": learn_vocabulary(task.training_entries["item_id"])}

    def start(self, task: OutfitTask) -> None:
        identities = look_up(task.training_entries["item_id"], self.facts["items"])
        self.outfit_counts.copy_(torch.from_numpy(np.bincount(identities)))

    def embed(self, items: Items) -> Tensor:
        return self.outfit_counts[items.identity].log1p()

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        return (left.vectors + right.vectors) / 2


class CoOccurrence(Popularity):
    """How often an outfit's pairs stood together in training outfits."""

    settings_type = CoOccurrenceSettings

    def __init__(self, settings: CoOccurrenceSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        self.together = PairCounts(facts)

    @classmethod
    def learn_facts(cls, task: OutfitTask) -> Facts:
        return {**super().learn_facts(task), **learn_counts(task)}

    def start(self, task: OutfitTask) -> None:
        super().start(task)
        self.together.fit(task)

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        damped = torch.exp(-self.settings.damping * (left.vectors + right.vectors))
        return self.together(left.identity, right.identity).log1p() * damped
