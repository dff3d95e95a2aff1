"""The `[features.cleaning]` table of the config file."""

import re
from typing import Literal

import polars as pl
from pydantic import field_validator

from storage.records import Record


class CleaningConfig(Record):
    # Which built-in rules apply: those that the store began with, this release's, or none.
    built_in: Literal["kept", "latest", "none"] = "kept"
    phrases: tuple[str, ...] = ()  # regular expressions; what they match is removed
    sentences: tuple[str, ...] = ()  # regular expressions; a sentence in which one matches is removed

    @field_validator("phrases", "sentences")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            try:
                matches_nothing = pl.Series([""]).str.contains(pattern).item()
            except pl.exceptions.PolarsError as error:
                cause = re.search(r"^error: (.*)", str(error), re.MULTILINE)
                raise ValueError(f"{pattern!r}: {cause[1] if cause else 'no regular expression'}") from None
            if matches_nothing:
                raise ValueError(f"{pattern!r} matches every text, even an empty one")
        return patterns
