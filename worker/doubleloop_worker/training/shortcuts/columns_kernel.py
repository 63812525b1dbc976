"""Sums down the columns of a table, in one pass each and in numpy's order: row after row.

They serve the corrected two-pass variance of Chan, Golub and LeVeque (1983) and Fisher's (1925) analysis of variance.
Each sum must equal numpy's `sum(axis=0)` to the last bit, so that the results equal those of scikit-learn's
`StandardScaler` and `f_classif`.
"""

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled


def is_summed_by_rows(x: Array) -> bool:
    """Whether numpy adds this table's rows in turn. It sums a column that is contiguous by halves instead."""
    return isinstance(x, np.ndarray) and x.dtype == np.float64 and x.flags.c_contiguous and x.shape[1] > 1


@compiled
def sums_by_class(x: Floats, centre: Floats, codes: Ints, classes: int) -> tuple[Floats, Floats]:
    """By class and column: the sum of the distances from `centre`, and that of their squares."""
    sums = np.zeros((classes, x.shape[1]))
    squares = np.zeros((classes, x.shape[1]))
    for row in range(len(x)):
        code = codes[row]
        for column in range(x.shape[1]):
            distance = x[row, column] - centre[column]
            sums[code, column] += distance
            squares[code, column] += distance * distance
    return sums, squares


@compiled
def standardised(x: Floats, mean: Floats, scale: Floats) -> Floats:
    """(x - mean) / scale, with no table in between."""
    scaled = np.empty(x.shape)
    for row in range(len(x)):
        for column in range(x.shape[1]):
            scaled[row, column] = (x[row, column] - mean[column]) / scale[column]
    return scaled
