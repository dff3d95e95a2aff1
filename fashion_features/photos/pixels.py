"""From a photo's file to a network's input."""

from pathlib import Path

import numpy as np
from PIL import Image

from fashion_features.photos.decoding import BadPhoto, decode_photo, read_photo
from storage.files import content_key

SIDE = 224  # of a network's input, unless it takes only another


def load_photo(key: str, path: str, side: int | None = None) -> Image.Image:
    content = read_photo(Path(path))
    if content_key(content) != key:  # its vector would be filed under another photo's hash
        raise BadPhoto("the photo changed during the run")
    return decode_photo(content, side)


def load_pixels(key: str, path: str, side: int) -> np.ndarray:
    return np.asarray(load_photo(key, path, side))
