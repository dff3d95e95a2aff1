"""The config file, `fashion.toml`."""

import tomllib
from pathlib import Path

from fashion_features.encoders.config import ComputeConfig, FeaturesConfig
from fashion_features.sources.config import SourceConfig
from fashion_features.splits import SplitConfig
from flows.serving.config import ExportConfig, RetrainConfig
from flows.settings import RefreshConfig, ScheduleConfig
from storage import UserError
from storage.records import Record


class Config(Record):
    store: Path = Path("store")  # relative to the working folder
    source: SourceConfig
    split: SplitConfig = SplitConfig()
    features: FeaturesConfig = FeaturesConfig()
    compute: ComputeConfig = ComputeConfig()
    refresh: RefreshConfig = RefreshConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    export: ExportConfig | None = None
    retrain: RetrainConfig = RetrainConfig()

    def live_models(self) -> tuple[Path, ...]:
        """The folders that retraining looks after."""
        if self.retrain.models is not None:
            return self.retrain.models
        return (self.export.model,) if self.export else ()


def load_config(path: Path) -> Config:
    """Paths in the file's tables are resolved against its folder, which validators find in their context."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError(
            f"{path} does not exist. Name a config with --config, or run `fashion init`."
        ) from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    return Config.parse(data, path, context={"folder": path.resolve().parent})
