"""The cosine of the stored features, with no training."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.model import OutfitSettings, PairwiseModel


class CosineSettings(OutfitSettings):
    text_weight: float = Field(default=0.5, ge=0)  # against 1 for the photo, which its scales share


class Cosine(PairwiseModel):
    settings_type = CosineSettings

    def embed(self, items: Items) -> Tensor:
        scales = items.image.split(self.image_scales, 1) if self.image_scales else ()
        photo = [normalize(scale) / len(scales) ** 0.5 for scale in scales]
        return torch.cat([*photo, normalize(items.text) * self.settings.text_weight**0.5], 1)

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        return (left.vectors * right.vectors).sum(1)

    def pair_grid(self, left: Codes, right: Codes) -> Tensor:
        return left.vectors @ right.vectors.T
