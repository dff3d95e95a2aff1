"""CMFN: whole-outfit compatibility from multi-scale photo features and text."""
