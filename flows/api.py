"""What the commands and the Prefect flows do, for Python. Bad input raises `storage.UserError`.

from flows.api import export, extract, train

extract("fashion.toml")
model = train("cmfn", config="fashion.toml")
export(model, "recommendations.csv")
"""

from pathlib import Path
from typing import Any

from fashion_features.refresh.running import STAGES, refresh
from fashion_features.refresh.state import Refresh
from flows.cluster import spread_for
from flows.config import Config, load_config
from flows.exports.renewing import keep_export_current
from storage.paths import local_path

AnyConfig = str | Path | Config  # a config file, or what `load_config` made of one


def extract(config: AnyConfig = "fashion.toml", **options: Any) -> dict[str, Any]:
    """Refresh the store and the config's `[export]`. Returns what `fashion extract --json` prints.

    `options` are `accept_changes` and `rebuild`, as on the command line.
    """
    settings = _loaded(config)

    def export_recommendations(run: Refresh) -> None:
        if summary := keep_export_current(settings, run.accept_changes):
            run.summary["export"] = summary

    return refresh(
        settings, (*STAGES, export_recommendations), spread=spread_for(settings.compute), **options
    )


def _loaded(config: AnyConfig) -> Config:
    return config if isinstance(config, Config) else load_config(local_path(config))
