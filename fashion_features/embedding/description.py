"""What makes two encoders the same, and all that it takes to load one again."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from fashion_features.embedding.config import EncoderConfig
from fashion_features.embedding.families import is_import_path
from fashion_features.embedding.plugins import Code, find_code
from fashion_features.embedding.weights import Weights, hub_weights, loading, local_weights
from storage.files import content_key
from storage.manifest import Modality
from storage.records import Record

# Stands for this package's preprocessing and pooling. Raise it if a change to them moves the vectors.
RECIPE = 1
# Stores may hold vectors of these channels-last timm models that were averaged over the wrong axes.
_REPOOLED = re.compile(r"swin_|swinv2_(?!cr_)|(test_)?mambaout|sequencer")


class Description(Record):
    modality: Modality
    family: str
    model: str | None = None  # as the config names it
    revision: str | None = None  # likewise
    weights: Weights | None = None
    architecture: str | None = None  # of a timm model
    code: Code | None = None  # of a user's own class
    dictionary: str | None = None
    precision: Literal["float32", "int8"] = "float32"
    asset: str | None = None  # the store's Word2Vec model or int8 calibration, which is named by its hash

    @property
    def fingerprint(self) -> str:
        """By content alone: a model's folder may move, and the device and runtime may change."""
        identity = [
            f"{RECIPE}, repooled" if _REPOOLED.match(self.architecture or "") else RECIPE,
            self.modality,
            self.family,
            self.weights.digest if self.weights else self.model,
            self.code and self.code.digest,
            self.dictionary,
            self.precision,
            self.asset,
        ]
        return content_key(json.dumps(identity).encode())[:16]

    @property
    def is_for_cpu(self) -> bool:
        return self.precision == "int8" or self.family == "word2vec"

    @property
    def needs_asset(self) -> bool:
        return self.precision == "int8" or (self.family == "word2vec" and self.model is None)


def describe(
    config: EncoderConfig, modality: Modality, int8: bool, earlier: Sequence[Description]
) -> Description:
    """The encoder that `config` means, with the hub commit and the asset of a like one in `earlier`."""
    alike = [old for old in earlier if (old.family, old.model) == (config.family, config.model)]
    alike = [old for old in alike if config.revision in (None, old.revision)]
    alike.sort(key=lambda old: old.revision != config.revision)
    weights = _weights(config, alike[0].weights if alike else None)
    description = Description(
        modality=modality,
        family=config.family,
        model=config.model,
        revision=config.revision,
        weights=weights,
        architecture=_architecture(weights, alike) if weights and config.family == "resnet" else None,
        code=find_code(config.family) if is_import_path(config.family) else None,
        dictionary=config.dictionary if config.family in ("bert", "minilm", "word2vec") else None,
        precision="int8" if int8 and config.family == "resnet" else "float32",
    )
    for old in earlier:
        if old.asset and old.model_copy(update={"asset": None}).fingerprint == description.fingerprint:
            return description.model_copy(update={"asset": old.asset})
    return description


def _architecture(weights: Weights, alike: Sequence[Description]) -> str | None:
    for old in alike:
        if old.weights == weights and old.architecture:
            return old.architecture
    with loading(weights.source):
        return json.loads((weights.locate() / "config.json").read_bytes()).get("architecture")


def _weights(config: EncoderConfig, known: Weights | None) -> Weights | None:
    if config.model is None:
        return None
    if Path(config.model).is_absolute():
        return local_weights(Path(config.model), known)
    if is_import_path(config.family):  # the name means something to the user's class alone
        return None
    is_timm_name = config.family == "resnet" and "/" not in config.model
    return known or hub_weights(f"timm/{config.model}" if is_timm_name else config.model, config.revision)
