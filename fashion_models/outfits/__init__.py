"""The whole-outfit task, and what CMFN and its baselines share."""
