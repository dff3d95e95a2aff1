"""The settings that every model has, and reading `KEY=VALUE`."""

import json
from collections.abc import Iterable
from typing import Any, get_origin

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from storage import UserError
from storage.records import Record


class Settings(Record):
    """A model's own settings extend these. The defaults are its default preset."""

    model_config = ConfigDict(allow_inf_nan=False)

    image: str | None = None  # an encoder's name; left out, the store's first; "none" for no photos
    text: str | None = None
    epochs: int = Field(default=30, ge=1)  # at most
    patience: int = Field(default=5, ge=1)  # epochs without a better validation figure before training stops
    batch_size: int = Field(default=256, ge=1)
    learning_rate: float = Field(default=1e-3, gt=0)
    halve_every: int | None = Field(default=None, ge=1)  # epochs between halvings of the learning rate
    weight_decay: float = Field(default=0.0, ge=0)  # decoupled, as in AdamW
    averaging: float = Field(default=0.0, ge=0)  # span, in epochs, of the weights' moving average; 0 is off

    @field_validator("*", mode="before")
    @classmethod
    def _split_lists(cls, value: Any, info: ValidationInfo) -> Any:
        is_list = get_origin(cls.model_fields[str(info.field_name)].annotation) in (tuple, list)
        return str(value).split(",") if is_list and isinstance(value, str | int | float) else value


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """A value is JSON where it can be, else text."""
    changes = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(f"--set {assignment}: write it as KEY=VALUE")
        try:
            changes[key.strip()] = json.loads(value)
        except ValueError:
            changes[key.strip()] = value.strip()
    return changes
