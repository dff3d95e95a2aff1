import io

import numpy as np
import pytest
from PIL import Image

from fashion_features.photos.decoding import decode_photo


@pytest.mark.parametrize(
    ("size", "mode", "kind"),
    [
        ((2001, 2603), "RGB", "JPEG"),  # past Pillow's 16 MiB, so that it lies in two blocks
        ((1400, 900), "RGBA", "TIFF"),
        ((1400, 900), "L", "BMP"),
        ((1000, 1776), "RGB", "BMP"),  # on either side of Pillow's choice of the first pass
        ((1000, 1777), "RGB", "BMP"),
        ((60_000, 20), "RGB", "BMP"),
        ((239, 334), "RGB", "JPEG"),
        ((160, 240), "RGB", "JPEG"),  # wider and lower afterwards
        ((100, 200), "RGB", "BMP"),  # tall, but enlarged
        ((224, 224), "RGB", "BMP"),
        ((1, 1), "RGB", "BMP"),
    ],
)
def test_a_photo_gets_the_pixels_that_pillow_gives(size, mode, kind):
    random = np.random.default_rng(0)
    photo = Image.fromarray(random.integers(256, size=(40, 30, 4), dtype=np.uint8)).convert(mode).resize(size)
    photo.save(file := io.BytesIO(), kind)
    expected = decode_photo(file.getvalue()).resize((224, 224), Image.Resampling.BILINEAR)
    errors = np.abs(np.asarray(decode_photo(file.getvalue(), 224), int) - np.asarray(expected))
    assert errors.max() <= 1 and errors.mean() < 0.02
