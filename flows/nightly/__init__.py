"""The Prefect flow and its schedule. Call `server.configure_prefect` before anything imports Prefect."""
