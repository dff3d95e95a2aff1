"""CMFN's settings. The defaults are tuned on validation data; `PAPER` is the paper's Table 3."""

from typing import Any

from pydantic import Field

from fashion_models.outfits.model import OutfitSettings


class CMFNSettings(OutfitSettings):
    width: int = Field(default=128, ge=2)  # d
    fusion_blocks: int = Field(default=1, ge=1)  # μ
    state_size: int = Field(default=4, ge=1, le=256)  # of the selective scan
    softmax: bool = False  # at the end of equation 14
    kinds: bool = True  # add an embedding of the fine category to the text
    input_dropout: float = Field(default=0.2, ge=0, lt=1)
    dropout: float = Field(default=0.1, ge=0, lt=1)

    enhancement: bool = True  # false is W/O-VE
    fusion: bool = True  # false is W/O-MF
    correlation: bool = True  # false is W/O-CE

    listwise: float = Field(default=1.0, ge=0)  # weight of the listwise loss
    mask_weight: float = Field(default=0.0, ge=0)  # α
    feature_weight: float = Field(default=0.0, ge=0)  # β
    alignment_weight: float = Field(default=0.0, ge=0)  # γ
    margin: float = Field(default=0.2, ge=0)  # u

    learning_rate: float = Field(default=2e-3, gt=0)
    weight_decay: float = Field(default=0.05, ge=0)
    averaging: float = Field(default=2.0, ge=0)


PAPER: dict[str, Any] = {
    "width": 2048,
    "fusion_blocks": 5,
    "state_size": 16,
    "softmax": True,
    "kinds": False,
    "standardise": False,
    "input_dropout": 0.0,
    "dropout": 0.0,
    "listwise": 0.0,
    "mask_weight": 5e-4,
    "feature_weight": 5e-3,
    "alignment_weight": 1.0,
    "batch_size": 44,
    "epochs": 50,
    "patience": 50,
    "learning_rate": 1e-2,
    "halve_every": 10,
    "weight_decay": 0.0,
    "averaging": 0.0,
}
