"""Opening a photo as a viewer shows it: upright, in sRGB, and on white where it is transparent."""

import io
import warnings
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from fashion_features.photos.found import MAX_BYTES
from fashion_features.photos.resizing import squeeze
from storage.errors import UserError

MAX_PIXELS = 120_000_000  # above a 108-megapixel phone's
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "TIFF", "BMP")
UNREACHABLE = "the file can't be read"

# Pillow warns below MAX_PIXELS, which is checked here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class BadPhoto(UserError):
    """The message is the cause alone."""


def open_photo(path: Path | str) -> Image.Image:
    """The photo in RGB, at its full size."""
    try:
        return decode_photo(read_photo(Path(path)))
    except BadPhoto as error:
        raise UserError(f"{path}: {error}") from None


def read_photo(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise BadPhoto(f"{UNREACHABLE} (no such file)")
        if (size := path.stat().st_size) > MAX_BYTES:
            raise BadPhoto(f"{size:,} bytes is over the limit of {MAX_BYTES:,} for a photo")
        return path.read_bytes()
    except OSError as error:
        raise BadPhoto(f"{UNREACHABLE} ({error.strerror})") from None


def decode_photo(content: bytes, side: int | None = None) -> Image.Image:
    """With `side`, squeezed into a square of that size."""
    _register_formats()
    too_large = f"over the limit of {MAX_PIXELS:,} pixels for a photo"
    try:
        photo: Image.Image = Image.open(io.BytesIO(content), formats=FORMATS)
        if photo.width * photo.height > MAX_PIXELS:
            raise BadPhoto(f"{photo.width} x {photo.height} is {too_large}")
        photo.load()
        ImageOps.exif_transpose(photo, in_place=True)
        photo = _as_shown(photo)
        return squeeze(photo, side) if side else photo
    except (BadPhoto, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise BadPhoto(f"it is {too_large}") from None
    except UnidentifiedImageError:
        raise BadPhoto("not a JPEG, PNG, WebP, AVIF, HEIC, GIF, TIFF or BMP photo") from None
    except Exception as error:  # each of Pillow's decoders has its own errors for a damaged file
        raise BadPhoto(f"the photo is damaged ({error})") from None


@cache
def _register_formats() -> None:
    from pillow_heif import register_heif_opener

    Image.init()
    register_heif_opener()


def _as_shown(photo: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    if photo.mode.startswith(("I", "F")):
        photo = _eight_bits(photo)
    base = "CMYK" if photo.mode == "CMYK" else "L" if photo.mode in ("1", "L", "LA") else "RGB"
    alpha = None
    if photo.has_transparency_data:
        photo = photo.convert("RGBA")
        alpha = photo.getchannel("A")
    if profile and (transform := _to_srgb(profile, base)):
        photo = transform.apply(photo.convert(base))
    if photo.mode != "RGB":
        photo = photo.convert("RGB")
    if alpha:
        photo = Image.composite(photo, Image.new("RGB", photo.size, "white"), alpha)
    photo.info = {}
    return photo


def _eight_bits(photo: Image.Image) -> Image.Image:
    """Pillow's own conversion of deep greys clips them, which turns nearly everything white."""
    values = np.asarray(photo)
    scale = 255 if photo.mode == "F" else 255 / 65535
    grey = Image.fromarray((values * np.float32(scale)).round().clip(0, 255).astype(np.uint8))
    if "transparency" in photo.info:
        grey.putalpha(Image.fromarray(values != photo.info["transparency"]))
    return grey


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for an sRGB profile, and for one that is broken or for another mode, which viewers ignore."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        # Without its one-pixel cache, a transform is safe to share between threads.
        transform = ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    colours = np.mgrid[0:256:51, 0:256:51, 0:256:51].T.reshape(1, -1, 3)
    if (
        mode == "RGB"
        and np.abs(transform.apply(Image.fromarray(colours.astype(np.uint8))) - colours).max() <= 1
    ):
        return None
    return transform
