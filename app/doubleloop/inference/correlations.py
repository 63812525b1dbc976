"""Find columns that say much the same."""

import math

import numpy as np
from scipy import sparse, stats

from doubleloop.arrays import Floats

_STRONG = 0.8
_MOST_ROWS = 2000
MOST_COLUMNS = 5000


def correlated_sets(x: Floats) -> list[list[int]]:
    """The sets of columns that strong correlations join, the largest first. Only the first MOST_COLUMNS are tried."""
    x = x[:: math.ceil(len(x) / _MOST_ROWS), :MOST_COLUMNS]
    if x.shape[1] < 2 or len(x) < 5:
        return []
    known = ~np.isnan(x)
    centred = np.where(known, x - np.nansum(x, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    unit = (centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)).astype(np.float32)
    # Among many columns and few rows, some pairs correlate strongly by chance.
    by_chance = math.tanh(stats.norm.isf(0.01 / x.shape[1] ** 2) / math.sqrt(len(x) - 3))
    linked = sparse.csr_matrix(np.abs(unit.T @ unit) >= max(_STRONG, by_chance))
    labels = sparse.csgraph.connected_components(linked, directed=False)[1]
    sets = [np.flatnonzero(labels == label).tolist() for label in np.flatnonzero(np.bincount(labels) > 1)]
    return sorted(sets, key=len, reverse=True)
