"""Judging any model by its scores alone."""
