"""The papers' tables and figures, each from one command."""
