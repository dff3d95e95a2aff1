"""From a description to an encoder that is ready to run. A process holds one at a time."""

from functools import lru_cache
from pathlib import Path
from threading import Lock

from fashion_features.devices import choose_device
from fashion_features.embedding.description import Description
from fashion_features.embedding.encoder import Encoder
from fashion_features.embedding.image_encoders import PluginPhotoEncoder, load_photo_encoder
from fashion_features.embedding.plugins import Plugin
from fashion_features.embedding.text_encoder import PluginTextEncoder, load_text_encoder
from fashion_features.embedding.weights import loading

_LOADING = Lock()


def load_encoder(description: Description, root: Path, device: str) -> Encoder:
    """`root` is the store, which holds the encoder's asset."""
    with _LOADING:
        return _load(description, root if description.asset else Path(), choose_device(device))


@lru_cache(maxsize=1)
def _load(description: Description, root: Path, device: str) -> Encoder:
    for_photos = description.modality == "image"
    if description.code:
        plugin = Plugin(description.family, description.code, description.model, device)
        return PluginPhotoEncoder(plugin) if for_photos else PluginTextEncoder(plugin)
    with loading(description.model or description.family):
        return (load_photo_encoder if for_photos else load_text_encoder)(description, root, device)
