"""CMFN. docs/cmfn.md leads from each of the paper's equations to its place here.

Shapes: n items, k scales, d width.
"""

from typing import ClassVar

import torch
from torch import Tensor, nn

from fashion_models.cmfn.correlation import Correlation
from fashion_models.cmfn.fusion import Fusion
from fashion_models.cmfn.mamba import CMMamba
from fashion_models.cmfn.settings import PAPER, CMFNSettings
from fashion_models.model import Facts
from fashion_models.outfits.items import Codes, Items
from fashion_models.outfits.losses import alignment_loss, listwise_loss
from fashion_models.outfits.masks import MaskedModel
from fashion_models.outfits.model import Batch, PairwiseModel, cross_entropy, mean_by_line, outfit_pairs


class CMFN(MaskedModel, PairwiseModel):
    settings_type = CMFNSettings
    presets: ClassVar = {"paper": PAPER}

    def __init__(self, settings: CMFNSettings, facts: Facts) -> None:
        super().__init__(settings, facts)
        width = settings.width
        self.in_batch_negatives = settings.listwise > 0
        self.input_dropout = nn.Dropout(settings.input_dropout)
        self.scale_projections = nn.ModuleList(nn.Linear(scale, width) for scale in self.image_scales)
        self.text_projection = nn.Linear(self.text_width, width, bias=False) if self.text_width else None
        self.kinds = nn.Parameter(torch.zeros(len(facts["kinds"]) + 1, width)) if settings.kinds else None
        self.enhance = CMMamba(width, settings.state_size) if settings.enhancement else nn.Identity()
        self.fuse = Fusion(
            width, settings.fusion_blocks * settings.fusion, settings.dropout, settings.softmax
        )
        parts = len(self.image_scales) + settings.correlation
        masks, bias = (
            self.pair_table(torch.ones(parts, width), spread=0.1),
            self.pair_table(torch.tensor(0.0)),
        )
        self.correlation = Correlation(masks, bias, fused=settings.correlation)

    def project(self, items: Items) -> tuple[Tensor, Tensor]:
        """Equations 2 to 5, whose frozen parts come from the store: scales (n, k, d) and text (n, d)."""
        pooled = self.input_dropout(items.image).split(self.image_scales, 1)
        scales = torch.stack(
            [layer(part) for layer, part in zip(self.scale_projections, pooled, strict=True)], 1
        )
        if self.text_projection is None:
            return scales, torch.zeros_like(scales[:, 0])
        return scales, self.text_projection(self.input_dropout(items.text))

    def combine(self, scales: Tensor, text: Tensor, items: Items) -> Tensor:
        """Equations 7 to 14: the fused features, then the scales, (n, 1 + k, d)."""
        if not self.settings.correlation:
            return scales
        if self.kinds is not None:
            text = text + self.kinds.index_select(0, items.kind)
        return torch.cat([self.fuse(self.enhance(scales).mean(1), text)[:, None], scales], 1)

    def embed(self, items: Items) -> Tensor:
        return self.combine(*self.project(items), items)

    def pair_scores(self, left: Codes, right: Codes) -> Tensor:
        return self.correlation(left, right)

    def pair_grid(self, left: Codes, right: Codes) -> Tensor:
        return self.correlation.grid(left, right)

    def loss(self, batch: Batch) -> Tensor:
        """Equation 21, and the listwise term that the paper lacks."""
        settings, items = self.settings, self.standardised(batch.items)
        scales, text = self.project(items)
        codes = Codes(self.combine(scales, text, items), items.category, items.identity)
        both = torch.cat([batch.outfits, batch.negatives])
        if settings.listwise:
            pairs = self.correlation.all_pairs(codes)
            lines, left, right = outfit_pairs(both)
            scores = mean_by_line(pairs[left, right], lines, len(both))
            loss = settings.listwise * listwise_loss(pairs, batch.outfits, items.category)
        else:
            scores, loss = self(codes, both), codes.vectors.new_zeros(())
        loss = loss + cross_entropy(*scores.chunk(2))  # equation 19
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
