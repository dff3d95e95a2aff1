"""Squeezing a photo into a square, to the pixels that Pillow's bilinear filter gives.

A ResNet feels even how a plain backdrop was rounded. Decoding a JPEG at half its size, averaging blocks
first, or swapping the two passes each take its least cosine below 0.999.
"""

from importlib.util import find_spec

from PIL import Image

HAS_VECTOR_RESIZER = find_spec("cykooz_resizer") is not None  # it has no wheels for Linux on Arm


def squeeze(photo: Image.Image, side: int) -> Image.Image:
    """`photo` is in RGB. The whole of it is kept: a crop would cut off collars and hems."""
    if not HAS_VECTOR_RESIZER:
        return photo.resize((side, side), Image.Resampling.BILINEAR)
    is_tall = photo.height - side > max(0, 2 * (photo.width - side))  # then Pillow takes the height first
    half = _resize(photo, (photo.width, side) if is_tall else (side, photo.height))
    return _resize(half, (side, side))


def _resize(photo: Image.Image, size: tuple[int, int]) -> Image.Image:
    """With the processor's vector instructions, which take a third of Pillow's time."""
    from cykooz_resizer import FilterType, ResizeAlg, ResizeOptions, Resizer

    resized, bilinear = Image.new("RGB", size), ResizeAlg.convolution(FilterType.bilinear)
    Resizer().resize_pil(photo, resized, ResizeOptions(resize_alg=bilinear))
    return resized
