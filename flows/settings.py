"""The `[refresh]` and `[schedule]` tables of the config file."""

from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from storage.records import Record


class RefreshConfig(Record):
    keep_snapshots: int = Field(default=7, ge=1)
    max_loss: float = Field(
        default=0.2, ge=0, le=1
    )  # the share that may vanish or be newly rejected in a night


class ScheduleConfig(Record):
    hour: int = Field(default=3, ge=0, le=23)
    cron: str | None = None  # in place of `hour`, for any other rhythm
    timezone: str = "UTC"
    port: int = Field(default=4200, ge=1, le=65535)  # of the server that `fashion schedule` starts
    retry_seconds: tuple[float, ...] = (30, 300)  # the waits before a stage's further tries

    @field_validator("timezone")
    @classmethod
    def _exists(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (LookupError, OSError, ValueError):
            raise ValueError(f"unknown time zone {name!r}. Write one like 'Europe/Madrid'.") from None
        return name

    @model_validator(mode="after")
    def _one_rhythm(self) -> Self:
        if self.cron and "hour" in self.model_fields_set:
            raise ValueError("give `hour` or `cron`, not both")
        return self

    def nightly_cron(self) -> str:
        return self.cron or f"0 {self.hour} * * *"
