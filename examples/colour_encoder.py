"""An image encoder of your own. In fashion.toml:

[features]
image = ["examples.colour_encoder:ColourHistogram"]
"""

import numpy as np
from PIL import Image


class ColourHistogram:
    """How much of a photo each colour covers, with 2 and with 4 levels a channel."""

    scales = (2**3, 4**3)  # the widths of the parts that lie side by side in a vector

    def __init__(self, model: str | None, device: str) -> None:
        """`model` is the config's value, and `device` is "cpu" or a GPU. A histogram needs neither."""

    def encode(self, photos: list[Image.Image]) -> np.ndarray:
        """One row for each photo. They come upright, in RGB and at full size."""
        return np.array([np.concatenate([shares(photo, 2), shares(photo, 4)]) for photo in photos])


def shares(photo: Image.Image, levels: int) -> np.ndarray:
    pixels = np.asarray(photo.resize((32, 32), Image.Resampling.NEAREST)).reshape(-1, 3)
    colours = (pixels // (256 // levels)) @ [levels**2, levels, 1]
    return np.sqrt(np.bincount(colours, minlength=levels**3) / len(colours))
