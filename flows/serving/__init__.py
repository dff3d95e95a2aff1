"""A model at work in a shop: its answers in a terminal, its export, and its weekly retraining."""
