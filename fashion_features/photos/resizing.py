"""Squeezing a photo into a square, to the pixels that Pillow's bilinear filter gives.

A ResNet feels even how a plain backdrop was rounded. Decoding a JPEG at half its size, averaging blocks
first, or swapping the two passes each take its least cosine below 0.999.
"""

from importlib.util import find_spec

from PIL import Image

WIDE = 1000  # pixels: from here on, resizing takes a good share of a photo's time
HAS_VECTOR_RESIZER = find_spec("cykooz_resizer") is not None  # it has no wheels for Linux on Arm


def squeeze(photo: Image.Image, side: int) -> Image.Image:
    """`photo` is in RGB. The whole of it is kept: a crop would cut off collars and hems."""
    if HAS_VECTOR_RESIZER and photo.width >= WIDE:
        photo = _first_pass(photo, side)
    return photo.resize((side, side), Image.Resampling.BILINEAR)


def _first_pass(photo: Image.Image, side: int) -> Image.Image:
    """Nearly all of Pillow's work, with the processor's vector instructions."""
    from cykooz_resizer import FilterType, ResizeAlg, ResizeOptions, Resizer

    is_tall = photo.height - side > 2 * (photo.width - side)  # then Pillow takes the height first
    half = Image.new("RGB", (photo.width, side) if is_tall else (side, photo.height))
    Resizer().resize_pil(photo, half, ResizeOptions(resize_alg=ResizeAlg.convolution(FilterType.bilinear)))
    return half
