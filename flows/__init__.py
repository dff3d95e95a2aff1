"""The command line, the config file and the Prefect flows."""
