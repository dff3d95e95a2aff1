"""The tables of the config file that a refresh reads."""

from pathlib import Path

from pydantic import Field

from fashion_features.embedding.config import ComputeConfig, FeaturesConfig
from fashion_features.refresh.splits import SplitConfig
from fashion_features.sources.config import SourceConfig
from storage.paths import LocalPath
from storage.records import Record


class RefreshConfig(Record):
    keep_snapshots: int = Field(default=7, ge=1)
    max_loss: float = Field(default=0.2, ge=0, le=1)  # the share that may be lost in a night or a week


class StoreConfig(Record):
    store: LocalPath = Path("store")
    source: SourceConfig
    split: SplitConfig = SplitConfig()
    features: FeaturesConfig = FeaturesConfig()
    compute: ComputeConfig = ComputeConfig()
    refresh: RefreshConfig = RefreshConfig()
