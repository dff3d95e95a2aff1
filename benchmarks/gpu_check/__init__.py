"""Every GPU path on drawn data and random weights, with no download: `make check-gpu`."""
