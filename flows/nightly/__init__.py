"""The Prefect flow and its schedule. Import `server` first: Prefect reads its settings when it is imported."""
