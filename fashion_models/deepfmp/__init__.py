"""DeepFMP: a DeepFM over ids, price bins, and photos and texts that attend to each other."""
