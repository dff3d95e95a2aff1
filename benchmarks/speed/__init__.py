"""`python -m benchmarks.speed`: this project and its peers, in turn, on the same inputs and weights."""
