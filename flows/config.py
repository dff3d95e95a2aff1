"""The config file, `fashion.toml`."""

import tomllib
from pathlib import Path
from typing import Self

from fashion_features.embedding.config import ComputeConfig, FeaturesConfig
from fashion_features.embedding.plugins import search_for_modules
from fashion_features.sources.config import SourceConfig
from fashion_features.splits import SplitConfig
from flows.serving.config import ExportConfig, RetrainConfig
from flows.settings import RefreshConfig, ScheduleConfig
from storage import UserError
from storage.paths import LocalPath
from storage.records import Record

CARD = "model.json"  # as in fashion_models.training.folder, whose import costs a quiet night several seconds


class Config(Record):
    store: LocalPath = Path("store")
    source: SourceConfig
    split: SplitConfig = SplitConfig()
    features: FeaturesConfig = FeaturesConfig()
    compute: ComputeConfig = ComputeConfig()
    refresh: RefreshConfig = RefreshConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    export: ExportConfig | None = None
    retrain: RetrainConfig = RetrainConfig()
    _home: Path = Path()

    def live_models(self) -> tuple[Path, ...]:
        """The folders that retraining looks after."""
        if self.retrain.models is not None:
            return self.retrain.models
        return (self.export.model,) if self.export else ()

    def used_models(self) -> list[Path]:
        """Those, and the export's even if it is not retrained."""
        return [*self.live_models(), *([self.export.model] if self.export else [])]

    def model_folder(self, model: str) -> Path:
        """Where `fashion train` puts a model unless it is told."""
        return self._home / "models" / model.replace(":", "-")

    def under(self, home: Path) -> Self:
        """With the relative paths of the store, the export and the models starting at `home`."""
        export = self.export and self.export.model_copy(
            update={"model": home / self.export.model, "out": home / self.export.out}
        )
        models = self.retrain.models and tuple(home / folder for folder in self.retrain.models)
        retrain = self.retrain.model_copy(update={"models": models})
        moved = self.model_copy(update={"store": home / self.store, "export": export, "retrain": retrain})
        moved._home = home
        return moved


def load_config(path: Path) -> Config:
    """The source's and the encoders' paths start at the file's folder, and the others at `_find_home`."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise UserError(
            f"{path} does not exist. Name a config with --config, or run `fashion init`."
        ) from None
    except ValueError as error:
        raise UserError(f"{path}: {error}") from None
    folder = path.resolve().parent
    config = Config.parse(data, path, context={"folder": folder})
    home = _find_home(config, folder)
    search_for_modules(home)
    return config.under(home)


def _find_home(config: Config, folder: Path) -> Path:
    """The working folder, unless earlier runs have left the store beside the config, which is in `folder`.

    Where the store's path is absolute, a model tells instead.
    """
    traces = [config.store / "snapshots", *(model / CARD for model in config.used_models())]
    trace = next((trace for trace in traces if not trace.is_absolute()), None)
    if trace is None:
        return Path()
    # A config in `demo` that names `demo/store` was written to be run from the folder above.
    above = [parent for parent in folder.parents if (parent / trace).is_relative_to(folder)]
    homes = [home for home in (Path(), folder, *above) if (home / trace).exists()]
    for other in homes[1:]:
        if not (other / trace).samefile(homes[0] / trace):
            raise UserError(
                f"both {(homes[0] / trace).absolute()} and {other / trace} exist, and the config in {folder} "
                f"could mean either. Run the command in {other}, or move the one that is not meant away."
            )
    return homes[0] if homes else Path()
