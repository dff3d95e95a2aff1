"""What a benchmark shows: tables and plots, each of which knows the trainings that it needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from matplotlib.figure import Figure as Picture

from fashion_models.evaluation.metrics import Estimate, over_seeds
from fashion_models.training.folder import Card
from flows.papers.cells import Cell
from flows.printing import as_table
from flows.results import encoder_names, title

Cards = Mapping[Cell, Card | None]


@dataclass(frozen=True)
class Row:
    name: str
    cells: Mapping[str, Sequence[Cell]]  # by group of columns: one cell a seed
    part: str = "test"


@dataclass(frozen=True)
class Table:
    heading: str
    groups: Mapping[str, Sequence[str]]  # each group of columns, such as a split, with its metrics
    rows: Sequence[Row]
    quoted: Mapping[str, Sequence[float | None]] = field(default_factory=dict)  # published rows
    note: str = ""

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cells in row.cells.values() for cell in cells]

    def render(self, cards: Cards, out: Path) -> tuple[str, dict[str, Any]]:
        """As Markdown and as JSON."""
        columns = [(group, name) for group, names in self.groups.items() for name in names]
        headings = [
            f"{group}: {title(name)}" if len(self.groups) > 1 else title(name) for group, name in columns
        ]
        lines, records = [], []
        for row in self.rows:
            done = {group: [cards[cell] for cell in cells] for group, cells in row.cells.items()}
            metrics = [_estimate(done.get(group, ()), row.part, name) for group, name in columns]
            finished = [card for group in done.values() for card in group if card]
            about = _about(finished)
            texts = [str(metric or ("" if finished else "diverged")) for metric in metrics]
            lines.append([row.name, about["preset"], about["encoders"], *texts, f"{about['seconds']:.0f} s"])
            values = dict(zip(headings, (metric and metric.model_dump() for metric in metrics), strict=True))
            records.append({"name": row.name, **about, "part": row.part, "figures": values})
        for name, published in self.quoted.items():
            texts = ["" if value is None else str(value) for value in published]
            lines.append([f"{name} (quoted)", "", "", *texts, ""])
            quoted = dict(zip(headings, published, strict=True))
            records.append({"name": name, "quoted": True, "figures": quoted})
        table = "\n".join(
            as_table(["Model", "Preset", "Encoders", *headings, "Training"], lines, markdown=True)
        )
        text = "\n\n".join(filter(None, [f"## {self.heading}", table, self.note]))
        return text, {"heading": self.heading, "note": self.note, "rows": records}


@dataclass(frozen=True)
class Plot:
    heading: str
    file: str
    cells: Sequence[Cell]
    draw: Callable[[Cards], Picture]

    def render(self, cards: Cards, out: Path) -> tuple[str, dict[str, Any]]:
        self.draw(cards).savefig(out / self.file)
        text = f"## {self.heading}\n\n![{self.heading}]({self.file})"
        return text, {"heading": self.heading, "file": self.file}


Section = Table | Plot


def _estimate(cards: Sequence[Card | None], part: str, name: str) -> Estimate | None:
    """Nothing if a seed diverged: the mean of the others would flatter the model."""
    metrics = [card.metrics[part].get(name) if card else None for card in cards]
    return over_seeds([metric for metric in metrics if metric]) if metrics and all(metrics) else None


def _about(cards: Sequence[Card]) -> dict[str, Any]:
    if not cards:
        return {"preset": "", "encoders": "", "seconds": 0.0}
    return {
        "preset": cards[0].preset,
        "encoders": encoder_names(cards[0]),
        "settings": cards[0].settings,
        "seconds": fmean(card.seconds for card in cards),
    }
