"""Why a live model must be replaced, however well it scores."""

from datetime import timedelta

import polars as pl

from fashion_models.training.folder import Card
from storage import FeatureStore, Snapshot


def why_outdated(card: Card, seen: pl.DataFrame, snapshot: Snapshot) -> str | None:
    """None for a model that may stay."""
    stored = {encoder.fingerprint for encoder in snapshot.encoders()}
    reasons = {
        "a customer has been forgotten since it was trained": card.predates(snapshot.manifest.forgotten),
        "the store's encoders have changed": any(used.fingerprint not in stored for used in card.encoders),
        "it learned from a snapshot that was rolled back": _is_undone(card.snapshot, snapshot),
        # No real order would count as unseen until that date.
        "it learned from an order dated in the future": (seen["time"] > card.created + timedelta(1)).any(),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _is_undone(snapshot_id: str, live: Snapshot) -> bool:
    """Whether the live snapshot's line of parents passes it by. Ids sort by age."""
    manifests = FeatureStore(live.root).manifests()
    ancestor = live.id
    while ancestor > snapshot_id and (manifest := manifests.get(ancestor)):
        ancestor = manifest.parent or ""
    return ancestor < snapshot_id
