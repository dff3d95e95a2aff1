"""Readers of shops' exports and of research data sets. All of them give the same tables."""
