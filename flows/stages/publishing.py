"""The last stages: the new snapshot goes live, and what is no longer needed is deleted."""

from pathlib import Path

from fashion_features.guards import export_ages
from fashion_features.history import count_changes
from flows.refresh import Refresh
from storage.forgotten import FORGOTTEN, Forgotten
from storage.merging import compact
from storage.pruning import prune


def publish(run: Refresh) -> None:
    """A night without a change makes no snapshot, so a rollback always undoes something."""
    items, order_lines = run.tables["items"], run.tables["order_lines"]
    for modality, sets in run.vectors.items():
        run.vectors[modality] = [compact(run.writer, vectors, items[f"{modality}_key"]) for vectors in sets]
    retired = int(items["retired"].sum())
    run.summary |= {
        "items": len(items) - retired,
        "retired_items": retired,
        "order_lines": len(order_lines),
        "outfits": len(run.tables["outfits"]),
        "rejected_rows": len(run.tables["rejected"]),
        "changes": count_changes(run.last_table("items"), items, run.last_table("order_lines"), order_lines),
        "export_age_hours": export_ages(map(Path, run.state["exports"])),
    }
    forgotten = (Forgotten.read(run.writer.root / FORGOTTEN) or Forgotten()).digests
    last = run.last.manifest if run.last else None
    vectors = [*run.vectors["image"], *run.vectors["text"]]
    manifest = run.writer.commit(
        run.tables, vectors, run.state, run.summary, unless_like=last, forgotten=forgotten
    )
    run.summary |= {"snapshot": manifest.id, "changed": manifest is not last}


def tidy(run: Refresh) -> None:
    if run.last:
        run.last.close()
    prune(run.writer, run.config.refresh.keep_snapshots)
