"""The stages of a refresh, as plain functions. `running.py` holds their order."""
