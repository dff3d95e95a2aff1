"""CMFN. docs/cmfn.md leads from each of the paper's equations to its place here.

Shapes: n items, k scales, d width.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from fashion_models.cmfn.correlation import Correlation
from fashion_models.cmfn.fusion import Fusion
from fashion_models.cmfn.mamba import CMMamba
from fashion_models.cmfn.memory import Memory
from fashion_models.cmfn.settings import PAPER, CMFNSettings
from fashion_models.model import Facts
from fashion_models.outfits.counts import learn_counts
from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.losses import alignment_loss, listwise_loss, partner_loss
from fashion_models.outfits.masks import MaskedModel
from fashion_models.outfits.model import Batch, PairwiseModel, cross_entropy
from fashion_models.outfits.task import OutfitTask

# The start of w9. A softmax needs wide logits, whereas a sigmoid that starts saturated unlearns the features.
GAINS = {"listwise": 22.0, "binary": 1.0}
PAIR_SHARPNESS = 0.3  # one pair tells less than the mean over an outfit does


class CMFN(MaskedModel, PairwiseModel):
    settings_type = CMFNSettings
    presets: ClassVar = {"paper": PAPER}

    def __init__(self, settings: CMFNSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        width = settings.width
        self.draws_negatives = settings.loss == "binary"
        self.scale_projections = nn.ModuleList(nn.Linear(scale, width) for scale in self.image_scales)
        self.text_projection = nn.Linear(self.text_width, width, bias=False) if self.text_width else None
        self.enhance = CMMamba(width, settings.state_size) if settings.enhancement else nn.Identity()
        self.fuse = Fusion(
            width, settings.fusion_blocks * settings.fusion, settings.dropout, settings.softmax
        )
        masks = self.pair_table(torch.ones(settings.correlation + len(self.image_scales), width), spread=0.1)
        self.correlation = Correlation(masks, settings.correlation, GAINS[settings.loss])
        self.memory = Memory(facts) if _remembers(settings) else None

    @classmethod
    def learn_facts(cls, task: OutfitTask) -> Facts:
        return {**super().learn_facts(task), **(learn_counts(task) if _remembers(task.settings) else {})}

    def start(self, task: OutfitTask) -> None:
        super().start(task)
        if self.memory:
            self.memory.counts.fit(task)

    def project(self, items: Items) -> tuple[Tensor, Tensor]:
        """Equations 2 to 5, whose frozen parts come from the store: scales (n, k, d) and text (n, d)."""
        pooled = zip(self.scale_projections, items.image.split(self.image_scales, 1), strict=True)
        scales = torch.stack([layer(part) for layer, part in pooled], 1)
        text = self.text_projection(items.text) if self.text_projection else torch.zeros_like(scales[:, 0])
        return scales, text

    def combine(self, scales: Tensor, text: Tensor) -> Tensor:
        """Equations 7 to 14: the fused features, then the scales, (n, 1 + k, d)."""
        if not self.settings.correlation:
            return scales
        return torch.cat([self.fuse(self.enhance(scales).mean(1), text)[:, None], scales], 1)

    def embed(self, items: Items) -> Tensor:
        return self.combine(*self.project(items))

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        scores = self.correlation(left, right)
        return scores + self.memory(left.identity, right.identity) if self.memory else scores

    def pair_grid(self, left: Codes, right: Codes) -> Tensor:
        return self.correlation.grid(left, right)

    def loss(self, batch: Batch) -> Tensor:
        """Equation 21."""
        settings, items = self.settings, self.standardised(batch.items)
        scales, text = self.project(items)
        codes = Codes(self.combine(scales, text), items.category, items.identity)
        if settings.loss == "listwise":
            loss = self._listwise_loss(codes, batch.outfits)
        else:
            loss = cross_entropy(*self(codes, torch.cat([batch.outfits, batch.negatives])).chunk(2))
        if settings.mask_weight:  # equation 20
            loss = loss + settings.mask_weight * self.correlation.masks.table().abs().sum(-1).mean()
        if settings.feature_weight:
            loss = loss + settings.feature_weight * codes.vectors[:, 0].norm(dim=-1).mean()
        if settings.alignment_weight:  # equation 6
            known = items.has_image & items.has_text
            loss = loss + settings.alignment_weight * alignment_loss(
                scales[known], text[known], settings.margin
            )
        return loss

    def _listwise_loss(self, codes: Codes, outfits: Tensor) -> Tensor:
        """Its first term never sees the memory, so the features must also do without: new items have none."""
        pairs = self.correlation.grid(codes, codes)
        loss = partner_loss(PAIR_SHARPNESS * pairs, outfits, codes.category)
        if not self.memory:
            return loss + listwise_loss(pairs, outfits, codes.category)
        usual, own = self.memory.all_pairs(codes.identity)
        return loss + listwise_loss(pairs + usual, outfits, codes.category, pairs + own)


def _remembers(settings: CMFNSettings) -> bool:
    return settings.memory and settings.loss == "listwise"
