"""Equal-frequency bins. Bin 0 is "unknown", so a missing price is never taken for a low one."""

import numpy as np

BINS = 10


def bin_edges(values: np.ndarray) -> list[float]:
    """The highest value of each bin but the last. Equal values share a bin, so fewer may remain."""
    known = values[~np.isnan(values)]
    if not len(known):
        return []
    edges = np.unique(np.quantile(known, np.arange(1, BINS) / BINS, method="inverted_cdf"))
    return edges[edges < known.max()].tolist()


def to_bins(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """From 1 to BINS, or 0 for NaN."""
    bins = np.ones(values.shape, np.uint8)
    for edge in edges:  # for so few edges, faster than a binary search
        bins += values > edge
    return np.where(np.isnan(values), np.uint8(0), bins)
