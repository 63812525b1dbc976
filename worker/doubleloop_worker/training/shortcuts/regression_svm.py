"""Support vector regression (Vapnik 1995) on a ready kernel, for each C.

As in LIBSVM (Chang and Lin 2011), each row has one alpha for lying above the tube and one for lying below, so the
solver for classes serves. With an exact test kernel, the values must equal those of scikit-learn's `SVR` to the last
bit.
"""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.portable.rows import Rows
from doubleloop.spec.base import Params
from doubleloop_worker.training.shortcuts.compiling import compiled
from doubleloop_worker.training.shortcuts.smo_kernel import solve


def regression_values(
    rows: Rows, params: Params, costs: Sequence[float], kernel: Array, diagonal: Floats, of_test: Floats
) -> list[Floats]:
    """The test rows' predictions for each of the rising costs. `of_test` is the kernel of training by test rows."""
    count = len(rows.y)
    signs = np.repeat([1.0, -1.0], count)
    pulls = np.concatenate([rows.y - params["epsilon"], rows.y + params["epsilon"]], dtype=float)
    weights = np.ones(2 * count) if rows.weights is None else np.tile(rows.weights, 2)
    problem = (kernel, np.tile(diagonal, 2), signs, pulls)
    values: list[Floats] = []
    was_bounded = True
    for cost in costs:
        # If no alpha ever reached its cost, a higher cost would take the very same steps.
        if was_bounded:
            alphas, intercept, was_bounded = solve(*problem, cost * weights, float(params["tol"]), params["shrinking"])
        values.append(_weighted_sum(alphas[:count] + alphas[count:], np.ascontiguousarray(of_test)) + intercept)
    return values


@compiled
def _weighted_sum(coefficients: Floats, lines: Floats) -> Floats:
    """The sum of the lines times their coefficients, taken in order."""
    total = np.zeros(lines.shape[1])
    for line in range(len(lines)):
        coefficient = coefficients[line]
        if coefficient:
            for place in range(len(total)):
                total[place] += coefficient * lines[line, place]
    return total
