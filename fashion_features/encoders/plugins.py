"""A user's own encoder, named as `module:Class`. `examples/colour_encoder.py` shows the interface."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from storage.errors import UserError
from storage.files import file_key
from storage.records import Record

_imported: dict[str, str] = {}  # each module's digest when this process first used it


class Code(Record):
    folder: str  # the working folder of the run, where the module is looked for after Python's own path
    digest: str  # of the module's file


def find_code(import_path: str, folder: str | None = None) -> Code:
    """Finds the module without importing it, which may be slow."""
    folder = folder or str(Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    module = import_path.partition(":")[0]
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):
        spec = None
    if spec is None or spec.origin is None or not spec.has_location:
        raise UserError(f"the encoder {import_path}: no module {module!r} is installed or lies in {folder}")
    return Code(folder=folder, digest=file_key(Path(spec.origin)))


class Plugin:
    """Holds the user's class to its interface."""

    def __init__(self, import_path: str, code: Code, model: str | None, device: str) -> None:
        if find_code(import_path, code.folder).digest != code.digest:
            raise UserError(
                f"the encoder {import_path} has changed since the store's vectors were made with it"
            )
        module, _, name = import_path.partition(":")
        if _imported.setdefault(module, code.digest) != code.digest:  # a Dask worker outlives an edit
            raise UserError(
                f"the encoder {import_path} has changed since it was imported. Restart this process."
            )
        kind: Any = getattr(import_module(module), name, None)
        if not hasattr(kind, "encode"):
            raise UserError(f"the encoder {import_path}: the module has no such class with a method `encode`")
        self._name = import_path
        self._encoder = kind(model=model, device=device)
        self.scales = tuple(map(int, getattr(self._encoder, "scales", ())))
        if not self.scales:
            raise UserError(f"the encoder {import_path} needs `scales`: the widths of a vector's parts")

    def __call__(self, inputs: Sequence[Any]) -> np.ndarray:
        vectors = np.asarray(self._encoder.encode(list(inputs)), np.float32)
        expected = (len(inputs), sum(self.scales))
        if vectors.shape != expected:
            raise UserError(
                f"the encoder {self._name} gave an array of shape {vectors.shape}, not {expected}"
            )
        return vectors
