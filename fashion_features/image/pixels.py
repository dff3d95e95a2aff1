"""From a photo's file to a network's input."""

from pathlib import Path

import numpy as np
from PIL import Image

from fashion_features.image.decoding import BadPhoto, decode_photo, read_photo
from storage.files import content_key

# A JPEG is decoded at a half, a quarter or an eighth of its size while that leaves this many times the
# network's side. Any coarser, and the vectors drift from those of the full photo.
HEADROOM = 3


def load_photo(key: str, path: str, at_least: int | None = None) -> Image.Image:
    content = read_photo(Path(path))
    if content_key(content) != key:  # its vector would be filed under another photo's hash
        raise BadPhoto("the photo changed during the run")
    return decode_photo(content, at_least)


def load_pixels(key: str, path: str, side: int) -> np.ndarray:
    """The whole photo, squeezed into a square: a crop would cut off collars and hems."""
    photo = load_photo(key, path, HEADROOM * side)
    return np.asarray(photo.resize((side, side), Image.Resampling.BILINEAR))
