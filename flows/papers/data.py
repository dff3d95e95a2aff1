"""From a benchmark's folder to its config."""

from pathlib import Path

from fashion_features.embedding.config import FeaturesConfig
from flows.config import Config, load_config
from storage import UserError
from storage.files import content_key


def benchmark_config(folder: Path, source_format: str, encoders: dict[str, list[str]]) -> Config:
    """The folder's own `fashion.toml` where it has one. `encoders` stand in for those that it omits."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder")
    has_own = (folder / "fashion.toml").exists()
    if has_own:
        config = load_config(folder / "fashion.toml")
    else:
        config = Config.parse({"source": {"format": source_format, "path": str(folder.resolve())}}, folder)
    unnamed = {
        kind: names for kind, names in encoders.items() if kind not in config.features.model_fields_set
    }
    if has_own and not unnamed:
        return config
    # A store of its own, so that neither another folder nor other encoders ever replace a store's contents.
    key = content_key(f"{folder.resolve()} {unnamed}".encode())[:8]
    chosen = FeaturesConfig.parse(unnamed, "the paper's encoders")
    features = config.features.model_copy(update={kind: getattr(chosen, kind) for kind in unnamed})
    return config.model_copy(update={"store": Path(f"store-{source_format}-{key}"), "features": features})
