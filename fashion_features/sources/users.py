"""Customers' ids."""

from typing import Any

import polars as pl


def stored_user_ids(users: pl.Series, state: dict[str, Any]) -> pl.Series:
    """What the store calls the users that a person types."""
    return users
