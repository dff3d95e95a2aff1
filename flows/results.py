"""A trained model's figures, as text and as JSON."""

from collections.abc import Mapping
from typing import Any

from fashion_models.evaluation.metrics import Estimate
from fashion_models.training.folder import Card
from flows.printing import as_table

TITLES = {"auc": "AUC", "auc_swapped": "AUC, one item swapped", "fitb": "Fill in the blank"}


def title(figure: str) -> str:
    return TITLES.get(figure) or figure.capitalize().replace("Ndcg", "NDCG").replace("_", " ")


def encoder_names(card: Card) -> str:
    return " + ".join(encoder.name for encoder in card.encoders) or "no encoders"


def describe_results(card: Card, figures: Mapping[str, Estimate]) -> str:
    others = {name: rival for name, rival in card.baselines.items() if name != card.model}
    rows = [
        [
            title(name),
            str(figure),
            *(str(rival[name]) for rival in others.values()),
            f"{figure.chance:.3f}",
            f"{figure.count:,}",
        ]
        for name, figure in figures.items()
        if figure.chance is not None
    ]
    heading = (
        f"{card.model}: preset {card.preset}, {encoder_names(card)}, split {card.split}, seed {card.seed}"
    )
    table = "\n".join(
        as_table(["Test, 95% intervals", card.model, *others, "chance", "questions"], rows, markdown=True)
    )
    note = "\n\nThese figures are from before the refit, which also trained on the test part." * card.refit
    return f"{heading}\n\n{table}{note}"


def results_as_json(card: Card, figures: Mapping[str, Estimate]) -> dict[str, Any]:
    return {
        **card.model_dump(mode="json", include={"model", "preset", "split", "seed", "refit", "baselines"}),
        "encoders": {encoder.modality: encoder.name for encoder in card.encoders},
        "test": {name: figure.model_dump() for name, figure in figures.items()},
    }
