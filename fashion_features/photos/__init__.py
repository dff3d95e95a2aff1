"""Photos: finding, downloading and decoding them."""
