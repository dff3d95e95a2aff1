"""Price and sales statistics as of a moment, and their bins: pure functions of the store's tables."""

from fashion_features.price.tables import price_tables

__all__ = ["price_tables"]
