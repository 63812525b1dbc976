"""How a learner's cost is written down: as amounts of work, each of which has a measured rate."""

from collections.abc import Callable
from dataclasses import dataclass

from doubleloop.costs.shape import Shape
from doubleloop.spec.base import Params

# By name, how much of each kind of work there is.
Amounts = dict[str, float]


def no_work(shape: Shape, params: Params) -> Amounts:
    """For a learner that has no work of some kind."""
    return {}


@dataclass(frozen=True)
class Formula:
    """How the time and the memory of an estimator or a step grow with the shape and the parameters."""

    # The work that a shortcut does once for a block of candidates, as for the dearest of them.
    shared: Callable[[Shape, Params], Amounts] = no_work
    # The work that each candidate takes.
    each: Callable[[Shape, Params], Amounts] = no_work
    # The bytes that a fit holds besides a few copies of its rows.
    memory: Callable[[Shape, Params], float] = lambda shape, params: 0
    # False if its shortcut needs none of that, as it drops each tree once that has predicted.
    shortcut_holds_model: bool = True
    # Whether the learner's shortcut takes this fit, under a limit on memory in bytes.
    suits_shortcut: Callable[[Shape, Params, int], bool] = lambda shape, params, limit: True
    # For a step: the shape that it leaves.
    leaves: Callable[[Shape, Params], Shape] = lambda shape, params: shape
    # A choice that takes less, to follow "use".
    cheaper: str | None = None


def count_of(size: object, among: float, default: float) -> float:
    """A parameter that is a whole number or a share, as a number."""
    if isinstance(size, int):
        return min(size, among)
    return max(size * among, 1) if isinstance(size, float) else default
