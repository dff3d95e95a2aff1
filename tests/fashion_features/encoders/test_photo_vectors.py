"""Stored photo vectors equal the plain library's output."""

import numpy as np
import pytest
import timm
import torch
from PIL import ExifTags, Image
from torchvision import transforms

from fashion_features.embedding import encode_photo
from tests.fashion_features.encoders.stores import Store, cosines, draw_photos


def tensors(photos, side=224, mean=timm.data.IMAGENET_DEFAULT_MEAN, std=timm.data.IMAGENET_DEFAULT_STD):
    steps = [transforms.Resize((side, side)), transforms.ToTensor(), transforms.Normalize(mean, std)]
    return torch.stack([transforms.Compose(steps)(Image.open(path).convert("RGB")) for path in photos])


@torch.no_grad()
def timm_stages(name, photos):
    model = timm.create_model(name, pretrained=True).eval()
    stages = model.forward_intermediates(tensors(photos), indices=4, intermediates_only=True)
    return torch.cat([stage.mean((2, 3)) for stage in stages], dim=1).numpy()


def test_resnet18_with_its_real_weights(store, photos):
    ours = store.encode("resnet18", photos)
    assert store.stored[0].scales == (64, 128, 256, 512)
    np.testing.assert_allclose(ours, timm_stages("resnet18.a1_in1k", photos), atol=1e-4)
    np.testing.assert_allclose(encode_photo(store.stored[0], store.root, photos[2]), ours[2], atol=1e-6)


def test_resnet101_from_a_folder(store, photos, resnet101):
    ours = store.encode({"name": "resnet101", "model": str(resnet101)}, photos)
    assert store.stored[0].scales == (16, 32, 48, 64)
    np.testing.assert_allclose(ours, timm_stages(f"local-dir:{resnet101}", photos), rtol=5e-3, atol=1e-3)


@torch.no_grad()
def test_dinov2(store, photos, dinov2):
    from transformers import AutoModel

    tokens = AutoModel.from_pretrained(dinov2)(tensors(photos)).last_hidden_state
    ours = store.encode({"family": "dinov2", "model": str(dinov2)}, photos)
    np.testing.assert_allclose(ours, torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1), atol=1e-4)


@torch.no_grad()
def test_clip(store, photos, clip):
    from transformers import CLIPModel

    pixels = tensors(photos, 96, timm.data.OPENAI_CLIP_MEAN, timm.data.OPENAI_CLIP_STD)
    theirs = CLIPModel.from_pretrained(clip).get_image_features(pixels).pooler_output
    ours = store.encode({"name": "fashion-clip", "model": str(clip)}, photos)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_large_photo_keeps_the_vector_of_its_full_decoding(store, tmp_path):
    (upright,) = draw_photos(tmp_path, 1, size=(2001, 2669))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(upright).transpose(Image.Transpose.ROTATE_90).save(
        tmp_path / "lying.jpg", quality=98, exif=exif
    )
    ours = store.encode("resnet18", [upright, tmp_path / "lying.jpg"])
    assert cosines(ours, timm_stages("resnet18.a1_in1k", [upright] * 2), store.stored[0].scales).min() > 0.999


def test_int8_has_its_own_fingerprint_and_keeps_its_calibration(store, tmp_path, monkeypatch):
    first, later = draw_photos(tmp_path, 12), draw_photos(tmp_path, 4, seed=1)
    exact = store.encode("resnet18", first + later)
    float_fingerprint = store.stored[0].fingerprint

    assert store.embed(["resnet18"], first, precision="int8").encoded == len(first)
    calibrated = store.stored[0]
    assert calibrated.fingerprint != float_fingerprint
    assert store.embed(["resnet18"], first + later, precision="int8").encoded == len(later)
    assert (store.stored[0].fingerprint, store.stored[0].assets) == (
        calibrated.fingerprint,
        calibrated.assets,
    )
    ours = store.vectors(first + later)
    assert 0.97 < cosines(ours, exact, calibrated.scales).mean(1).min() < 0.99999

    # Another machine has only the store, and no photo of the calibration.
    monkeypatch.setenv("FASHION_CACHE", str(tmp_path / "other-cache"))
    copy = store.root.rename(tmp_path / "copy")
    np.testing.assert_array_equal(encode_photo(calibrated, copy, later[0]), ours[len(first)])
    assert not list(copy.rglob("*.onnx"))


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_bad_photo_is_named_and_the_rest_go_on(tmp_path, photos, precision):
    (bad := tmp_path / "bad.jpg").write_bytes(photos[0].read_bytes()[:700])
    store = Store(tmp_path / "store")
    embedded = store.embed(["resnet18"], [photos[0], bad, photos[1]], precision=precision)
    assert embedded.encoded == 2
    assert ["damaged" in cause for cause in embedded.faults.values()] == [True]
    assert store.vectors([photos[0], bad, photos[1]]).any(1).tolist() == [True, False, True]
