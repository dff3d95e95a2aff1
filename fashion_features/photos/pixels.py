"""From a photo's file to a network's input."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from fashion_features.photos.decoding import BadPhoto, decode_photo, read_photo
from storage.files import content_key


def load_photo(key: str, path: str, side: int | None = None) -> Image.Image:
    content = read_photo(Path(path))
    if content_key(content) != key:  # its vector would be filed under another photo's hash
        raise BadPhoto("the photo changed during the run")
    return decode_photo(content, side)


def load_pixels(key: str, path: str, side: int) -> np.ndarray:
    return np.asarray(load_photo(key, path, side))


def first_readable(photos: Iterable[tuple[str, str]], side: int, count: int) -> list[np.ndarray]:
    """The pixels of up to `count` of `photos`, which are keys and paths."""
    found = []
    for key, path in photos:
        with suppress(BadPhoto):
            found.append(load_pixels(key, path, side))
        if len(found) == count:
            break
    return found
