"""The file of outfits that `fashion score` reads."""

from pathlib import Path

import polars as pl

from fashion_features.sources.users import stored_user_ids
from fashion_models.trained import TrainedModel


def score_file(trained: TrainedModel, path: Path) -> pl.DataFrame:
    lines = pl.read_csv(path, infer_schema=False)
    if "user" in lines.columns:
        state = trained.catalogue.snapshot.manifest.state.get("source", {})
        lines = lines.with_columns(user=stored_user_ids(lines["user"], state))
    return trained.score(lines)
