"""Running a benchmark's sections, and writing them as Markdown and JSON."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from fashion_features.sources.config import NEVER
from fashion_features.sources.formats import dataset_format
from fashion_models.registry import find_model
from fashion_models.training.settings import DEFAULT_PRESET
from flows.api import extract
from flows.papers.cells import run_cells
from flows.papers.data import benchmark_config
from flows.papers.options import Options
from flows.papers.sections import Section
from storage import FeatureStore, Snapshot
from storage.errors import UserError, unknown

log = logging.getLogger(__name__)


def run_paper(paper: ModuleType, folder: Path | None, options: Options) -> str:
    """`paper` is a module with `MAIN_MODEL`, `PAPER_ENCODERS`, `FORMAT` and `sections(snapshot, options)`."""
    check_options(options, paper.MAIN_MODEL)
    folder = folder or paper.download()
    source_format = (folder.is_dir() and dataset_format(folder)) or paper.FORMAT
    config = benchmark_config(
        folder, source_format, paper.PAPER_ENCODERS if options.preset == "paper" else {}
    )
    extract(config.model_copy(update={"source": config.source.model_copy(update={"max_age": NEVER})}))
    snapshot, heading = FeatureStore(config.store).snapshot(), f"Results on {folder.resolve().name}"
    return run_sections(heading, paper.sections(snapshot, options), snapshot, options, config.compute.device)


def check_options(options: Options, main_model: str) -> None:
    """Before the extraction, which may take hours."""
    main = find_model(main_model)
    models = [find_model(name) for name in options.models] or [main]
    if options.preset not in (presets := [DEFAULT_PRESET, *main.presets]):
        raise UserError(unknown("preset", options.preset, presets))
    for name, model in zip(options.models, models, strict=False):
        if model.task_type is not main.task_type:
            raise UserError(
                f"{name} answers other questions than {main_model}: it belongs to the other benchmark"
            )
    known = {key for model in models for key in model.settings_type.model_fields}
    for key in options.changes.keys() - known:
        raise UserError(f"--set: {unknown('key', key, known)}")


def run_sections(
    heading: str, sections: Sequence[Section], snapshot: Snapshot, options: Options, device: str
) -> str:
    """Returns the Markdown, which `options.out` holds too."""
    options.out.mkdir(parents=True, exist_ok=True)
    cards = run_cells((cell for section in sections for cell in section.cells), snapshot, options, device)
    texts, records = zip(*(section.render(cards, options.out) for section in sections), strict=True)
    devices = ", ".join(sorted({card.device for card in cards.values() if card}))
    seeds = len(options.seeds)
    method = (
        f"Means over {seeds} seeds; the 95% intervals cover the choice of questions and of seeds."
        if seeds > 1
        else "One seed; the 95% intervals cover the choice of questions only."
    )
    method += f" Training is the mean time of one run, validation included, on {devices}."
    if options.changes:
        method += (
            f" Changed settings: {', '.join(f'{key}={value}' for key, value in options.changes.items())}."
        )
    markdown = "\n\n".join([f"# {heading}", method, *texts]) + "\n"
    results = {"heading": heading, "method": method, "seeds": options.seeds, "sections": records}
    (options.out / "results.md").write_text(markdown, encoding="utf-8")
    (options.out / "results.json").write_text(json.dumps(results, indent=1))
    log.info("Written to %s and results.json", options.out / "results.md")
    return markdown
