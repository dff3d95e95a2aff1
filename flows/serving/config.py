"""The `[export]` and `[retrain]` tables of the config file. `load_config` says where their paths start."""

from pathlib import Path

from pydantic import Field, field_validator

from storage.paths import LocalPath
from storage.records import Record
from storage.schemas import SLOTS, Slot

MAX_K = 100


class ExportConfig(Record):
    model: LocalPath
    out: LocalPath
    k: int = Field(default=10, ge=1, le=MAX_K)
    slots: tuple[Slot, ...] = Field(default=tuple(slot for slot in SLOTS if slot != "other"), min_length=1)

    @field_validator("out")
    @classmethod
    def _names_a_format(cls, path: Path) -> Path:
        if path.suffix.lower() not in (".csv", ".parquet"):
            raise ValueError(f"{path} must end in .csv or .parquet")
        return path


class RetrainConfig(Record):
    models: tuple[LocalPath, ...] | None = None  # left out, the export's
    cron: str | None = None  # left out, Sundays, half an hour after the refresh has begun
    min_outfits: int = Field(default=50, ge=2)  # with fewer to judge on, the live model stays
