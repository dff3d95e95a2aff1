"""LR, FM, Wide & Deep and DeepFM: DeepFMP's inputs and heads, without attention, with fewer of its parts."""

from typing import Any, ClassVar, Literal

from fashion_models.deepfmp.model import DeepFMP
from fashion_models.deepfmp.settings import PAPER, DeepFMPSettings


class UnattendedSettings(DeepFMPSettings):
    attention: Literal[False] = False


class DeepFM(DeepFMP):
    """Guo et al. 2017, and the "Base" of the paper's Table 3."""

    settings_type = UnattendedSettings


class WideAndDeep(DeepFM):
    """Cheng et al. 2016."""

    parts = ("deep",)


class FactorisationMachine(DeepFM):
    """Rendle 2010: inner products of the fields' latent vectors, so all have one width."""

    parts = ("fm",)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": {**PAPER, "bin_width": 8, "fm_rank": 8}}


class LogisticRegression(DeepFM):
    parts = ()
