"""A refresh of the store, from the export to the live snapshot."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from flows.config import Config
from flows.refresh import Refresh
from flows.serving.exporting import export_recommendations
from flows.stages.encoding import embed_images, embed_texts
from flows.stages.publishing import publish, tidy
from flows.stages.reading import find_photos, read_export
from flows.stages.tables import build_tables, compute_prices
from flows.status import LAST_RUN
from storage import FeatureStore
from storage.files import write_atomically
from storage.repair import repair
from storage.writer import now, writing

Stage = Callable[[Refresh], None]

STAGES: tuple[Stage, ...] = (
    read_export,
    find_photos,
    embed_images,
    embed_texts,
    build_tables,
    compute_prices,
    publish,
    tidy,
    export_recommendations,
)


def extract(
    config: Config,
    *,
    accept_changes: bool = False,
    rebuild: bool = False,
    run_stage: Callable[[Stage, Refresh], None] = lambda stage, run: stage(run),
) -> dict[str, Any]:
    """Refresh the store and return the run's summary. Prefect passes a `run_stage` that makes each a task."""
    started, store = monotonic(), FeatureStore(config.store)
    with writing(store) as writer, _noting_outcome(store):
        repaired = repair(writer)
        last = store.snapshot() if store.current_id() else None
        run = Refresh(config, writer, accept_changes, rebuild, last, summary={"repaired": repaired})
        try:
            for stage in STAGES:
                run_stage(stage, run)
        finally:
            if last:
                last.close()
    return {"snapshot": None, **run.summary, "seconds": round(monotonic() - started, 2)}


@contextmanager
def _noting_outcome(store: FeatureStore) -> Iterator[None]:
    """For `fashion status`. A run that is killed leaves the note "unfinished"."""

    def note(outcome: str, cause: str | None = None) -> None:
        content = json.dumps(
            {"time": now().isoformat(timespec="seconds"), "outcome": outcome, "cause": cause}
        )
        with suppress(OSError):  # a full disk must not hide the run's own error
            write_atomically(store.root / LAST_RUN, lambda path: path.write_text(content))

    note("unfinished")
    try:
        yield
    except Exception as error:
        note("failed", str(error))
        raise
    note("succeeded")
