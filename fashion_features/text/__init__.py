"""Texts: cleaning them, and the encoders that turn them into vectors."""
