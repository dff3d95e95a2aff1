"""A value with two readings, between which only a setting can decide."""

from dataclasses import dataclass


@dataclass
class AmbiguousValue(Exception):
    value: str
    readings: str
    setting: str
