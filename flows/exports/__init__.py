"""Writing a model's lists for the whole catalogue. Each target format has a file."""
