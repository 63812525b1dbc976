"""Sums over rows that are each at risk for a span of places, such as the events between their entry and their exit.

Running sums over exits, less those over entries, would lose a small hazard beside a large one. So each span is cut into
the nodes of a binary tree over the places, and nothing is ever subtracted.
"""

import numpy as np
from scipy import sparse

from .rows import Array


class Spans:
    """Each row covers the places from its start up to, but without, its stop."""

    def __init__(self, starts: Array, stops: Array, places: int) -> None:
        # Node 1 is the root, node k has the children 2k and 2k + 1, and the places are the last nodes.
        low = starts + places
        high = stops + places
        of_rows = []
        of_places = []
        for level in range((2 * places).bit_length()):
            takes_low = np.flatnonzero((low < high) & (low % 2 == 1))
            takes_high = np.flatnonzero((low < high) & (high % 2 == 1))
            of_rows += [(takes_low, low[takes_low]), (takes_high, high[takes_high] - 1)]
            of_places.append((np.arange(places), (np.arange(places) + places) >> level))
            low = (low + 1) // 2
            high = high // 2
        self._nodes_of_rows = _marking(of_rows, (len(starts), 2 * places))
        self._nodes_of_places = _marking(of_places, (places, 2 * places))

    def by_place(self, of_rows: Array) -> Array:
        """For each place, the sum of the values of the rows that cover it."""
        return np.asarray(self._nodes_of_places @ (self._nodes_of_rows.T @ of_rows))

    def by_row(self, of_places: Array) -> Array:
        """For each row, the sum of the values of the places that it covers."""
        return np.asarray(self._nodes_of_rows @ (self._nodes_of_places.T @ of_places))


def _marking(pairs: list[tuple[Array, Array]], shape: tuple[int, int]) -> sparse.csr_array:
    lines, columns = np.concatenate(pairs, axis=1)
    return sparse.csr_array((np.ones(len(lines)), (lines, columns)), shape)
