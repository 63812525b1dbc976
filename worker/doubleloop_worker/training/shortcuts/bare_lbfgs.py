"""SciPy's L-BFGS-B without `minimize`, which takes longer over each step than a small problem does.

The algorithm is that of Byrd, Lu, Nocedal and Zhu (1995). It must take the steps of
`scipy.optimize.minimize(method="L-BFGS-B")` with the options that scikit-learn's `LogisticRegression` gives it.
This calls a private routine, so use it only behind a check against the public one.
"""

from collections.abc import Callable
from pkgutil import resolve_name

import numpy as np

from doubleloop.arrays import Floats

_PAIRS = 10
_MOST_CALLS = 15_000
_LINE_STEPS = 50
_FLAT_IN_EPSILONS = 64.0
_STEPPED = 1
_WANTS_VALUE = 3
_CONVERGED = 4


def minimise(loss: Callable[[Floats, Floats], float], size: int, tol: float, max_iter: int) -> tuple[Floats, bool]:
    """The point that is reached from 0, and whether it converged in `max_iter` steps. `loss` writes its gradient.

    Raises ArithmeticError if it ends for any other reason.
    """
    setulb = resolve_name("scipy.optimize._lbfgsb:setulb")
    point = np.zeros(size)
    gradient = np.zeros(size)
    unbounded = np.zeros(size)
    value = 0.0
    steps = 0
    kinds, task, whole, flags, saved, line = (np.zeros(count, np.int32) for count in (size, 2, 3 * size, 4, 44, 2))
    work = np.zeros((2 * _PAIRS + 5) * size + 11 * _PAIRS**2 + 8 * _PAIRS)
    state = (_FLAT_IN_EPSILONS, tol, work, whole, task, flags, saved, np.zeros(29), _LINE_STEPS, line)
    for _ in range(_MOST_CALLS):
        setulb(_PAIRS, point, unbounded, unbounded, kinds, value, gradient, *state)
        status = task[0]
        if status == _WANTS_VALUE:
            value = loss(point, gradient)
        elif status == _CONVERGED:
            return point, True
        elif status == _STEPPED:
            steps += 1
            if steps >= max_iter:
                return point, False
        else:
            break
    raise ArithmeticError("The line search failed.")
