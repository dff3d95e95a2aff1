"""The settings of one training: a preset, and changes to it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from fashion_models.model import Settings
from fashion_models.registry import find_model
from storage.errors import UserError, unknown

DEFAULT_PRESET = "default"


def make_settings(name: str, preset: str, changes: Mapping[str, Any]) -> Settings:
    model = find_model(name)
    presets = {DEFAULT_PRESET: {}, **model.presets}
    if preset not in presets:
        raise UserError(f"{name}: {unknown('preset', preset, presets)}")
    return model.settings_type.parse({**presets[preset], **changes}, f"settings of {name}")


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
