"""A two-layer head on the stored features, trained with a softmax over in-batch items of one category."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import normalize

from fashion_models.model import Facts
from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.losses import listwise_loss
from fashion_models.outfits.model import Batch, OutfitSettings, PairwiseModel


class TwoLayerSettings(OutfitSettings):
    hidden: int = Field(default=512, ge=1)
    width: int = Field(default=128, ge=1)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    gain: float = Field(default=20.0, gt=0)  # from cosines to logits
    input_dropout: float = Field(default=0.4, ge=0, lt=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    weight_decay: float = Field(default=0.5, ge=0)


class TwoLayer(PairwiseModel):
    settings_type = TwoLayerSettings
    draws_negatives = False

    def __init__(self, settings: TwoLayerSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        self.head = nn.Sequential(
            nn.Linear(self.image_width + self.text_width, settings.hidden),
            nn.GELU(),
            nn.Dropout(settings.dropout),
            nn.Linear(settings.hidden, settings.width),
        )

    def embed(self, items: Items) -> Tensor:
        return normalize(self.head(torch.cat([items.image, items.text], 1)))

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        return self.settings.gain * (left.vectors * right.vectors).sum(1)

    def pair_grid(self, left: Codes, right: Codes) -> Tensor:
        return self.settings.gain * left.vectors @ right.vectors.T

    def loss(self, batch: Batch) -> Tensor:
        codes = self.encode(batch.items)
        return listwise_loss(self.pair_grid(codes, codes), batch.outfits, codes.category)
