"""Price and sales statistics as of a moment, and their bins: pure functions of the store's tables."""
