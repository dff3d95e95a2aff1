"""The text transformers. Each takes token ids, padded on the right, and a mask that is 1 at real tokens."""

from pathlib import Path
from typing import ClassVar

import torch
from transformers import AutoModel, CLIPModel

from fashion_features.embedding.networks import Network, load_pretrained


class TextNetwork(Network):
    axes: ClassVar = {name: {0: "batch", 1: "length"} for name in ("ids", "mask")}

    def example(self, size: int) -> tuple[torch.Tensor, ...]:
        lengths = 3 + torch.arange(size)[:, None]
        places = torch.arange(size + 2).expand(size, -1)
        return places + 3, (places < lengths).long()


class MiniLM(TextNetwork):
    """The last layer's mean over the real tokens, as sentence-transformers pools."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.backbone = load_pretrained(AutoModel, folder)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        layers = self.backbone(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        tokens, weights = self.mix(layers).float(), mask[:, :, None].float()
        return ((tokens * weights).sum(1) / weights.sum(1),)

    def mix(self, layers: tuple[torch.Tensor, ...]) -> torch.Tensor:
        return layers[-1]


class Bert(MiniLM):
    """The same over the first and the last transformer layer. `layers[0]` holds the embeddings."""

    def mix(self, layers: tuple[torch.Tensor, ...]) -> torch.Tensor:
        return (layers[1] + layers[-1]) / 2


class ClipText(TextNetwork):
    """The text tower's last real token, projected into the space that it shares with photos."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        clip = load_pretrained(CLIPModel, folder)
        self.tower, self.projection = clip.text_model, clip.text_projection

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens = self.tower(input_ids=ids, attention_mask=mask).last_hidden_state
        return (self.projection(tokens[torch.arange(ids.shape[0], device=ids.device), mask.sum(1) - 1]),)


NETWORKS = {"bert": Bert, "minilm": MiniLM, "clip": ClipText}
