"""However a photo was saved, it opens as a viewer shows it."""

import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms

from fashion_features.photos import decoding
from fashion_features.photos.decoding import BadPhoto, decode_photo, open_photo
from storage import UserError

pillow_heif.register_heif_opener()

# What a camera must do to the upright picture for each EXIF orientation to restore it.
STORED_AS = dict(enumerate(["FLIP_LEFT_RIGHT", "ROTATE_180", "FLIP_TOP_BOTTOM", "TRANSPOSE"], 2))
STORED_AS |= dict(enumerate(["ROTATE_90", "TRANSVERSE", "ROTATE_270"], 6))


def picture(size=(48, 64)):
    """Smooth, and unlike any turn or mirror image of itself."""
    down = Image.linear_gradient("L")
    bands = [down, down.transpose(Image.Transpose.ROTATE_90), Image.new("L", down.size, 60)]
    return Image.merge("RGB", bands).resize(size)


def saved(photo, kind, **options):
    photo.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(photo, orientation, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return saved(
        photo.transpose(Image.Transpose[STORED_AS[orientation]]), kind, exif=exif.tobytes(), quality=98
    )


def distance(photo, expected):
    assert (photo.mode, photo.size) == ("RGB", expected.size)
    return np.abs(np.asarray(photo, float) - np.asarray(expected.convert("RGB"))).mean()


@pytest.mark.parametrize(
    ("kind", "mode"),
    [(kind, "RGB") for kind in decoding.FORMATS]
    + [(kind, "L") for kind in ("JPEG", "PNG", "AVIF", "HEIF")]
    + [("JPEG", "CMYK"), ("TIFF", "CMYK"), ("PNG", "P"), ("PNG", "1"), ("PNG", "LA"), ("TIFF", "LAB")],
)
def test_formats_and_modes(kind, mode):
    photo = picture().convert(mode)
    assert (
        distance(
            decode_photo(saved(photo, kind, quality=95) if kind != "TIFF" else saved(photo, kind)), photo
        )
        < 5
    )


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "HEIF"])
def test_sixteen_bits_are_scaled_and_not_clipped(kind):
    grey = picture().convert("L")
    assert distance(decode_photo(saved(Image.fromarray(np.asarray(grey, np.uint16) * 257), kind)), grey) < 3


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("PNG", "RGBA"),
        ("PNG", "LA"),
        ("PNG", "P"),
        ("GIF", "RGBA"),
        *((k, "RGBA") for k in ("WEBP", "AVIF", "HEIF")),
    ],
)
def test_transparent_is_white(kind, mode):
    photo = Image.new("RGBA", (64, 64), (0, 0, 0, 0))
    photo.paste((80, 80, 80, 255), (0, 0, 32, 64))
    shown = np.asarray(decode_photo(saved(photo.convert(mode), kind)))
    np.testing.assert_allclose(shown[32, [8, 56]], [[80] * 3, [255] * 3], atol=4)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_photos_come_upright(kind, orientation):
    assert distance(decode_photo(turned(picture(), orientation, kind)), picture()) < 4


@pytest.mark.parametrize("orientation", STORED_AS)
def test_the_square_is_made_from_the_full_upright_photo(orientation):
    photo = Image.effect_mandelbrot((521, 777), (-2, -1.2, 0.6, 1), 40).convert("RGB")
    content = turned(photo, orientation, "JPEG")
    full = decode_photo(content).resize((16, 16), Image.Resampling.BILINEAR)
    assert distance(decode_photo(content, 16), full) == 0


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    red = Image.new("RGB", (4, 4), "red")
    shown = [
        decode_photo(saved(red, "PNG", icc_profile=icc)).getpixel((0, 0)) for icc in (red_is_blue, srgb, b"x")
    ]
    np.testing.assert_allclose(shown, [(0, 0, 255), (255, 0, 0), (255, 0, 0)], atol=2)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = saved(picture(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    with pytest.raises(BadPhoto, match="over the limit of 120,000,000 pixels"):
        decode_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_too_many_bytes_are_refused_by_name(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(decoding.MAX_BYTES + 1)
    with pytest.raises(UserError, match=r"huge\.jpg: 100,000,001 bytes is over the limit"):
        open_photo(tmp_path / "huge.jpg")


@pytest.mark.parametrize("content", [b"", b"<html>404</html>", b"%!PS-Adobe-3.0 EPSF-3.0\n"])
def test_what_is_no_photo_is_refused(content):
    with pytest.raises(BadPhoto, match="not a JPEG"):
        decode_photo(content)


@pytest.mark.slow
@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from(["JPEG", "PNG", "WEBP", "AVIF", "HEIF"]), st.floats(0, 0.7))
def test_a_photo_that_is_cut_short_is_refused(kind, share):
    content = saved(picture(), kind)
    with pytest.raises(BadPhoto):
        decode_photo(content[: int(share * len(content))], 8)
