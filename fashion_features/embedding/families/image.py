"""The image backbones. Each takes bytes of shape (batch, height, width, 3), and normalises them itself."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import torch

from fashion_features.embedding.networks import Network, load_pretrained
from fashion_features.photos.pixels import SIDE

IMAGENET = {"image_mean": (0.485, 0.456, 0.406), "image_std": (0.229, 0.224, 0.225)}
CLIP = {"image_mean": (0.48145466, 0.4578275, 0.40821073), "image_std": (0.26862954, 0.26130258, 0.27577711)}


class ImageNetwork(Network):
    axes: ClassVar = {"pixels": {0: "batch"}}
    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, side: int, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.side = side
        # Of a picture's shape: broadcasting three values at a time takes ONNX Runtime 1.5 ms a photo.
        self.register_buffer("mean", 255 * torch.tensor(mean).repeat(side, side, 1))
        self.register_buffer("std", 255 * torch.tensor(std).repeat(side, side, 1))

    def normalise(self, pixels: torch.Tensor) -> torch.Tensor:
        return ((pixels.to(self.mean.dtype) - self.mean) / self.std).permute(0, 3, 1, 2)

    def example(self, size: int) -> tuple[torch.Tensor, ...]:
        shape = (size, self.side, self.side, 3)
        return (torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0)),)


class ResNet(ImageNetwork):
    """The last four stages of any timm model, each averaged over the picture."""

    def __init__(self, folder: Path) -> None:
        import timm

        backbone = timm.create_model(
            f"local-dir:{folder}", pretrained=True, features_only=True, out_indices=(-4, -3, -2, -1)
        )
        stated = backbone.pretrained_cfg
        side = SIDE if _takes(backbone, SIDE) else stated["input_size"][-1]
        super().__init__(side, stated["mean"], stated["std"])
        self.backbone = backbone
        self.picture_axes = timm.layers.get_spatial_dim(getattr(backbone, "output_fmt", "NCHW"))

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        stages = self.backbone(self.normalise(pixels))
        if self.picture_axes == (2, 3):  # the same mean, as the step that int8 and ONNX Runtime expect
            return tuple(torch.nn.functional.adaptive_avg_pool2d(stage, 1).flatten(1) for stage in stages)
        return tuple(stage.mean(self.picture_axes) for stage in stages)


class DinoV2(ImageNetwork):
    """The class token, and the mean patch token."""

    def __init__(self, folder: Path) -> None:
        from transformers import AutoModel

        super().__init__(SIDE, *_statistics(folder, IMAGENET))
        self.backbone = load_pretrained(AutoModel, folder)
        self.first_patch = 1 + getattr(self.backbone.config, "num_register_tokens", 0)

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        tokens = self.backbone(pixel_values=self.normalise(pixels)).last_hidden_state
        return tokens[:, 0], tokens[:, self.first_patch :].mean(1)


class ClipImage(ImageNetwork):
    """The image tower's projection into the space that it shares with texts."""

    def __init__(self, folder: Path) -> None:
        from transformers import CLIPModel

        clip = load_pretrained(CLIPModel, folder)
        super().__init__(clip.config.vision_config.image_size, *_statistics(folder, CLIP))
        self.tower, self.projection = clip.vision_model, clip.visual_projection

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return (self.projection(self.tower(pixel_values=self.normalise(pixels)).pooler_output),)


NETWORKS = {"resnet": ResNet, "dinov2": DinoV2, "clip": ClipImage}


@torch.no_grad()
def _takes(backbone: torch.nn.Module, side: int) -> bool:
    """By trial: timm's `fixed_input_size` is unset for some models that take only their own size."""
    try:
        backbone.eval()(torch.zeros(1, 3, side, side))
    except (AssertionError, RuntimeError):
        return False
    return True


def _statistics(folder: Path, usual: dict) -> tuple[Sequence[float], Sequence[float]]:
    file = folder / "preprocessor_config.json"
    stated = usual | (json.loads(file.read_bytes()) if file.exists() else {})
    return stated["image_mean"], stated["image_std"]
