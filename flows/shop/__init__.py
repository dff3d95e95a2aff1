"""What stands behind `fashion init`, `check` and `forget`."""
