"""Readers of the published data sets, each in its own fixed layout."""
