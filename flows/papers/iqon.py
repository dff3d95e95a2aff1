"""The DeepFMP paper's Tables 2 and 3 and its Figures 5 and 6."""

from collections.abc import Mapping

from matplotlib.figure import Figure as Picture

from fashion_models.registry import find_model
from fashion_models.training.settings import make_settings
from fashion_models.training.trainer import choose_split
from flows.curves import draw_panels
from flows.papers import iqon_quoted as quoted
from flows.papers.cells import Cell, make_cells
from flows.papers.options import Options
from flows.papers.sections import Cards, Plot, Row, Section, Table
from storage import Snapshot, UserError

MAIN_MODEL, FORMAT = "deepfmp", "iqon3000"
PAPER_ENCODERS = {"image": ["resnet50"], "text": ["bert-japanese"]}
MODELS = ("recent-sales", "lr", "fm", "wide-deep", "gp-bpr", "deepfm", MAIN_MODEL)
ABLATIONS = {"deepfm": "Base", MAIN_MODEL: "Base + attention"}  # DeepFM is DeepFMP without attention
RANKING = ("recall@5", "recall@10", "ndcg@5", "ndcg@10")

# Each group of columns: its protocol, its metrics, and how its questions are made.
BY_TIME = {"By time": ("split", ("auc", *RANKING), "the bought bottom among 99 that sold in the same days")}
BY_PROTOCOL = {
    "A": ("A", ("auc",), "outfits split at random, each with one wrong top and one wrong bottom of its part"),
    "B": ("B", RANKING, "each user's last outfits by `setId`, with 99 unchosen bottoms of the same part"),
}


def sections(snapshot: Snapshot, options: Options) -> list[Section]:
    for key in options.changes.keys() & {"protocol", "price"}:
        raise UserError(f"--set {key}: the benchmark's tables vary that themselves")
    split = choose_split(snapshot, None)
    is_dated = "time" in snapshot.table("splits")["method"]
    groups = BY_TIME if is_dated else BY_PROTOCOL
    is_official = not is_dated and len(snapshot.table("outfits")) in quoted.OUTFITS
    models = options.models or MODELS
    # Every model must answer the same questions, also one that has no such preset.
    slots = make_settings(MAIN_MODEL, options.preset, {}).model_dump(mode="json", include={"upper", "lower"})
    slots = {key: options.changes.get(key, value) for key, value in slots.items()}

    def cells(model: str, price: bool) -> dict[str, tuple[Cell, ...]]:
        changes = {**slots, **({"price": price} if _knows_price(model) else {})}
        return {
            group: make_cells(options, model, split, {**changes, "protocol": protocol})
            for group, (protocol, *_) in groups.items()
        }

    def table(heading: str, names: Mapping[str, str]) -> Table:
        labels = {
            (model, price): f"{name}, with prices" if price else name
            for price in (False, True)
            for model, name in names.items()
            if _knows_price(model) or not price
        }
        published = {label: quoted.FIGURES[key] for key, label in labels.items() if key in quoted.FIGURES}
        notes = [f"{group}: {method}." for group, (*_, method) in groups.items()]
        return Table(
            heading,
            {group: metrics for group, (_, metrics, _) in groups.items()},
            [Row(label, cells(*key)) for key, label in labels.items()],
            published if is_official else {},
            " ".join([*notes, quoted.REMARK] if is_official else notes),
        )

    found: list[Section] = [table("Table 2: models", {model: model for model in models})]
    if MAIN_MODEL in models:
        found.append(table("Table 3: ablations", ABLATIONS))
    if priced := {model: cells(model, True) for model in models if _knows_price(model)}:
        found += [
            _curves("Figure 5: validation AUC", "auc", priced),
            _curves("Figure 6: validation loss", "loss", priced),
        ]
    return found


def _knows_price(model: str) -> bool:
    return "price" in find_model(model).settings_type.model_fields


def _curves(heading: str, metric: str, models: Mapping[str, Mapping[str, tuple[Cell, ...]]]) -> Plot:
    """Of each model with prices, for its first seed."""
    first = {(group, model): cells[0] for model, groups in models.items() for group, cells in groups.items()}

    def draw(cards: Cards) -> Picture:
        panels: dict[str, dict[str, tuple[list[int], list[float]]]] = {}
        for (group, model), cell in first.items():
            history = card.history if (card := cards[cell]) else ()
            line = [epoch.number for epoch in history], [epoch.valid[metric] for epoch in history]
            panels.setdefault(f"{group}: {heading.partition(': ')[2]}", {})[model] = line
        return draw_panels(panels, "Epoch")

    return Plot(f"{heading}, with prices", f"validation-{metric}.png", list(first.values()), draw)
