"""Losses that several outfit models use."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, relu


def listwise_loss(pairs: Tensor, outfits: Tensor, category: Tensor) -> Tensor:
    """Each item of each outfit in turn is a blank, to be told from the batch's other items of its category.

    `pairs` (n, n) scores every two of the batch's items; a candidate scores its mean with the outfit's rest.
    """
    lines, places = (outfits >= 0).nonzero(as_tuple=True)
    answers = outfits[lines, places]
    members = pairs.new_zeros(len(outfits), len(pairs))
    members[lines, answers] = 1
    others = members.sum(1, keepdim=True)[lines] - 1
    logits = ((members @ pairs).index_select(0, lines) - pairs.index_select(0, answers)) / others
    # A candidate counts as often as the batch holds it, so the scores learn fit and not popularity.
    logits = logits + members.sum(0).log()
    out_of_play = (category[answers, None] != category) | members.bool()[lines]
    out_of_play[torch.arange(len(answers)), answers] = False
    return cross_entropy(logits.masked_fill(out_of_play, -torch.inf), answers)


def alignment_loss(photos: Tensor, texts: Tensor, margin: float) -> Tensor:
    """An item's photo and text should be closer, by `margin`, than either is to another item's.

    photos (n, scales, d), texts (n, d). The sum is divided by its number of terms, as in MCN.
    """
    likeness = torch.einsum("ikd,jd->kij", normalize(photos, dim=-1), normalize(texts, dim=-1))
    own = likeness.diagonal(dim1=1, dim2=2)
    hinges = relu(margin - own[:, :, None] + likeness) + relu(margin - own[:, None, :] + likeness)
    return (hinges.sum() - 2 * margin * own.numel()) / max(1, hinges.numel())
