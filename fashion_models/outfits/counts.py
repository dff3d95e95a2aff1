"""How often two items share a training outfit."""

import polars as pl
import torch
from torch import Tensor, nn

from fashion_models.model import Facts
from fashion_models.outfits.task import OutfitTask
from fashion_models.vocabulary import learn_vocabulary, look_up


def learn_counts(task: OutfitTask) -> Facts:
    """The training items, and the size of their table of pairs."""
    items = learn_vocabulary(task.training_entries["item_id"])
    return {"items": items, "item_pairs": len(_count_pairs(task, items))}


class PairCounts(nn.Module):
    """Goes by the items' identity numbers. A pair with a new item counts 0."""

    keys: Tensor
    counts: Tensor

    def __init__(self, facts: Facts) -> None:
        super().__init__()
        self._items = facts["items"]
        self.register_buffer("keys", torch.zeros(facts["item_pairs"], dtype=torch.long))
        self.register_buffer("counts", torch.zeros(facts["item_pairs"]))

    def fit(self, task: OutfitTask) -> None:
        counted = _count_pairs(task, self._items)
        self.keys.copy_(torch.tensor(counted["key"].to_numpy()))
        self.counts.copy_(torch.tensor(counted["count"].to_numpy()))

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        keys = torch.minimum(left, right) * (len(self._items) + 1) + torch.maximum(left, right)
        places = torch.searchsorted(self.keys, keys).clamp(max=len(self.keys) - 1)
        return self.counts[places] * (self.keys[places] == keys)


def _count_pairs(task: OutfitTask, items: list[str]) -> pl.DataFrame:
    entries = task.training_entries.select("outfit", left=look_up(task.training_entries["item_id"], items))
    pairs = entries.join(entries.rename({"left": "right"}), on="outfit").filter(
        pl.col("left") < pl.col("right")
    )
    keys = pairs.select(key=pl.col("left") * (len(items) + 1) + pl.col("right"))
    return keys.group_by("key").agg(count=pl.len().cast(pl.Float32)).sort("key")
