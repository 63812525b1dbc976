"""SciPy's L-BFGS-B without `minimize`, which takes longer over each step than a small problem does.

The algorithm is that of Byrd, Lu, Nocedal and Zhu (1995). It must take the steps of
`scipy.optimize.minimize(method="L-BFGS-B")` with the same options.
This calls a private routine, so use it only behind a check against the public one.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal

import numpy as np

from doubleloop.arrays import Bools, Floats

_PAIRS = 10
_STEPPED = 1
_WANTS_VALUE = 3
_CONVERGED = 4


@dataclass(frozen=True)
class Limits:
    """When the descent ends: SciPy's `gtol`, `ftol` in units of the machine's epsilon, `maxiter`, `maxfun`, `maxls`."""

    gradient: float
    flat_in_epsilons: float
    steps: int = 15_000
    calls: int = 15_000
    line_steps: int = 20


@dataclass(frozen=True)
class Reached:
    """Where a descent has ended, after how many steps, and why. It is stuck if a line search has failed."""

    point: Floats
    steps: int
    ending: Literal["converged", "out of steps", "stuck"]


@cache
def _routine() -> Any:
    return resolve_name("scipy.optimize._lbfgsb:setulb")


def minimise(
    loss: Callable[[Floats], tuple[float, Floats]], start: Floats, limits: Limits, is_bounded: Bools | None = None
) -> Reached:
    """Descend from `start`. `loss` gives a value and its gradient. The bounded elements do not fall below 0.

    Raises ArithmeticError if it may have passed the limit on calls, which SciPy counts in its own way.
    """
    setulb = _routine()
    size = len(start)
    point = start.copy()
    gradient = np.zeros(size)
    bounds = np.zeros(size)
    kinds = np.zeros(size, np.int32) if is_bounded is None else is_bounded.astype(np.int32)
    value = 0.0
    steps = 0
    task, whole, flags, saved, line = (np.zeros(count, np.int32) for count in (2, 3 * size, 4, 44, 2))
    work = np.zeros((2 * _PAIRS + 5) * size + 11 * _PAIRS**2 + 8 * _PAIRS)
    tolerances = (limits.flat_in_epsilons, limits.gradient)
    state = (*tolerances, work, whole, task, flags, saved, np.zeros(29), limits.line_steps, line)
    for _ in range(limits.calls):
        setulb(_PAIRS, point, bounds, bounds, kinds, value, gradient, *state)
        status = task.item(0)
        if status == _WANTS_VALUE:
            value, gradient = loss(point)
        elif status == _STEPPED:
            steps += 1
            if steps >= limits.steps:
                return Reached(point, steps, "out of steps")
        else:
            return Reached(point, steps, "converged" if status == _CONVERGED else "stuck")
    raise ArithmeticError("The descent took too many calls.")
