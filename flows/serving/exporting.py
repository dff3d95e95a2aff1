"""Keeping the config's `[export]` in step with the live snapshot and model."""

import json
from typing import Any

from filelock import FileLock

from flows.config import CARD, Config
from flows.refresh import Refresh
from flows.serving.config import ExportConfig
from storage import FeatureStore, UserError
from storage.files import file_key, write_atomically

LAST_EXPORT = "last-export.json"


def export_recommendations(run: Refresh) -> None:
    """The refresh's last stage."""
    if summary := keep_export_current(run.config):
        run.summary["export"] = summary


def keep_export_current(config: Config) -> dict[str, Any] | None:
    """Write the export unless it is up to date. Of several runs at once, the last to write has the newest."""
    export, store = config.export, FeatureStore(config.store)
    if export is None:
        return None
    if (
        not (export.model / CARD).exists() and not export.out.exists()
    ):  # the first night comes before training
        return {"outcome": "no model", "out": str(export.out), "model": str(export.model)}
    with FileLock(store.root / "EXPORT.lock"):
        note = store.root / LAST_EXPORT
        sources = _sources(export, store)
        if note.exists() and note.read_bytes() == _stamp(export, sources):
            return {"outcome": "current", "out": str(export.out)}

        from fashion_models import load
        from flows.serving.export_file import write_export

        try:
            summary = write_export(load(export.model, store.root, config.compute.device), export)
        except UserError as error:
            raise UserError(
                f"snapshot {store.current_id()} is live, but {export.out} is out of date: {error}"
            ) from None
        write_atomically(note, lambda path: path.write_bytes(_stamp(export, sources)))
    return {"outcome": "written", **summary}


def _sources(export: ExportConfig, store: FeatureStore) -> list[str | None]:
    files = (store.manifest_path(str(store.current_id())), export.model / CARD)
    return [file_key(path) if path.exists() else None for path in files]


def _stamp(export: ExportConfig, sources: list[str | None]) -> bytes:
    status = export.out.stat() if export.out.exists() else None
    written = status and (status.st_size, status.st_mtime_ns)
    return json.dumps({**export.model_dump(mode="json"), "sources": sources, "written": written}).encode()
