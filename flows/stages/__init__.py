"""The stages of a refresh, as plain functions. `flows.extraction` holds their order."""
