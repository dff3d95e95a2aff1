"""Texts: cleaning them, and splitting them into words."""
