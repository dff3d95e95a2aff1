"""What an export, a retraining and its undoing did, in words."""

from typing import Any


def describe_export(summary: dict[str, Any] | None) -> list[str]:
    if summary is None:
        return []
    if summary.get("outcome") == "no model":
        return ["{out} is not written yet: train a model into {model}.".format(**summary)]
    if summary.get("outcome") == "current":
        return [f"{summary['out']} is up to date."]
    lines = ["Wrote {out}: {rows:,} recommendations for {items:,} items.".format(**summary)]
    if summary["items_without"]:
        lines.append(f"{summary['items_without']:,} items have none: no exported slot goes with theirs.")
    if summary["kept"] < 1:
        lines.append(f"Shortlisting kept about {summary['kept']:.1%} of the exact lists.")
    return lines


def describe_retraining(summary: dict[str, Any]) -> list[str]:
    return [
        *(line for model in summary["models"] for line in _trial(model)),
        *describe_export(summary["export"]),
    ]


def describe_restoring(summary: dict[str, Any]) -> str:
    return (
        "{folder} holds its previous model again: {model}, trained on snapshot {snapshot}. "
        "Running this command once more would undo that."
    ).format(**summary)


def _trial(trial: dict[str, Any]) -> list[str]:
    if trial["reason"]:
        return ["{folder} is replaced without a comparison: {reason}.".format(**trial)]
    if trial["outcome"] == "waiting":
        waiting = "{folder} stays: {unseen:,} new outfits could judge a successor, and it takes {needed:,}."
        return [waiting.format(**trial)]
    verdict = "is replaced" if trial["outcome"] == "replaced" else "stays: the new model was clearly worse"
    live, new, difference = (trial["auc"][name] for name in ("live", "new", "difference"))
    return [
        f"{trial['folder']} {verdict}.",
        f"  AUC on {live['count']:,} questions that neither had seen: live {live['value']:.3f}, "
        f"new {new['value']:.3f}, difference {difference['value']:+.3f} ± {difference['margin']:.3f}.",
    ]
