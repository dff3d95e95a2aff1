"""The models, their training and their evaluation. They read only the store."""
