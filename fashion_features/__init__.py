"""From source files to tables, vectors and price statistics."""
