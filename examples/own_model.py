"""An outfit model of your own. From this folder's parent:

fashion train examples.own_model:Bilinear --set width=32
"""

import torch
from torch import Tensor, nn

from fashion_models.model import Facts
from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.model import OutfitSettings, PairwiseModel


class BilinearSettings(OutfitSettings):
    width: int = 64


class Bilinear(PairwiseModel):
    """Two items fit as well as their projections agree. The base class brings the batches and the loss."""

    settings_type = BilinearSettings

    def __init__(self, settings: BilinearSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        self.projection = nn.Linear(self.image_width + self.text_width, settings.width)

    def embed(self, items: Items) -> Tensor:
        return self.projection(torch.cat([items.image, items.text], 1))

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        return (left.vectors * right.vectors).mean(1)
