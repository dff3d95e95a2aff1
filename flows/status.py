"""What a store holds and what its runs did, as data and in words."""

import json
from datetime import timedelta
from typing import Any

from fashion_features.refresh.running import LAST_RUN
from fashion_features.refresh.staleness import export_ages, in_words, stale_exports
from flows.config import Config
from flows.summaries import describe_export
from storage import FeatureStore
from storage.manifest import Manifest

COUNTS = ("items", "retired_items", "outfits", "order_lines", "rejected_rows")


def store_status(config: Config) -> dict[str, Any]:
    store = FeatureStore(config.store)
    live = store.snapshot().manifest
    ages = export_ages(config.source.path / name for name in live.state.get("exports", []))
    return {
        "store": str(store.root),
        "snapshot": live.id,
        **{name: live.summary.get(name, 0) for name in COUNTS},
        "encoders": [
            {**vectors.model_dump(include={"name", "modality", "fingerprint"}), "shards": len(vectors.shards)}
            for vectors in live.vectors
        ],
        "export_age_hours": ages,
        "stale_exports": stale_exports(ages, config.source),
        "last_run": _last_run(store),
        "snapshots": [_snapshot(manifest, live) for manifest in store.manifests().values() if manifest],
    }


def describe_run(summary: dict[str, Any]) -> list[str]:
    encoded = f"{summary['images_encoded']:,} photos and {summary['texts_encoded']:,} texts encoded"
    outcome = (
        f"is live: {_changes(summary['changes'])}" if summary["changed"] else "stays live: nothing changed"
    )
    return [
        f"Snapshot {summary['snapshot']} {outcome}.",
        _counts(summary),
        f"{encoded}; {summary['seconds']:.1f} s in all.",
        *(f"Repaired {name}." for name in summary["repaired"]),
        *_ages(summary["export_age_hours"], summary["stale_exports"]),
        *describe_left_out(summary["left_out"]),
        *describe_export(summary.get("export")),
    ]


def describe_left_out(names: list[str]) -> list[str]:
    others = f" and {len(names) - 3:,} more" * (len(names) > 3)
    return [f"Left out, since a newer product export is there: {', '.join(names[-3:])}{others}."] * bool(
        names
    )


def describe_status(status: dict[str, Any]) -> list[str]:
    lines = [f"Store {status['store']}", _counts(status)]
    for encoder in status["encoders"]:
        lines.append(
            "Encoder {name} ({modality}): fingerprint {fingerprint}, shards: {shards}".format(**encoder)
        )
    lines += _ages(status["export_age_hours"], status["stale_exports"])
    if run := status["last_run"]:
        lines.append(
            f"Last run, {run['time']} UTC: {': '.join(filter(None, [run['outcome'], run['cause']]))}"
        )
    lines += ["", "Snapshots, newest first (* is live):"]
    for snapshot in reversed(status["snapshots"]):
        mark = "*" if snapshot["live"] else " "
        lines.append(f"{mark} {snapshot['id']}  {snapshot['items']:,} items  {_changes(snapshot['changes'])}")
    return lines


def _snapshot(manifest: Manifest, live: Manifest) -> dict[str, Any]:
    return {
        **manifest.model_dump(mode="json", include={"id", "parent", "created"}),
        "live": manifest.id == live.id,
        **{name: manifest.summary.get(name, 0) for name in (*COUNTS, "images_encoded", "texts_encoded")},
        "changes": manifest.summary.get("changes", {}),
    }


def _last_run(store: FeatureStore) -> dict[str, Any] | None:
    try:
        return json.loads((store.root / LAST_RUN).read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _counts(summary: dict[str, Any]) -> str:
    return ", ".join(f"{summary[name]:,} {name.replace('_', ' ')}" for name in COUNTS) + "."


def _changes(changes: dict[str, int]) -> str:
    named = [f"{name.replace('_', ' ')} {count:,}" for name, count in changes.items()]
    return ", ".join(named) or "only settings or other details changed"


def _ages(ages: dict[str, float | None], stale: list[str]) -> list[str]:
    return [
        f"Export {file}: {'missing' if age is None else in_words(timedelta(hours=age)) + ' old'}"
        + (", past max_age: it is stale" if file in stale else "")
        for file, age in ages.items()
    ]
