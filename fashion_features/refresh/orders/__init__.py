"""The shop's orders, put together from every export that the store has read."""
