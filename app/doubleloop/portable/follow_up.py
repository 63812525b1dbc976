"""The layout of survival targets, and the chance of the event that they show.

`y` has a line for each row: its status, its time, and where rows enter late, a third column with the time of entry. A
row is at risk after its entry, up to and including its time.

Fits get `structured(y)`, which has scikit-survival's fields `event` and `time`, and then `competing` and `entry` where
they apply. A pipeline's steps see all of those. `fit_by_cause` (`causes.py`) takes the last two off, so that an
estimator's fit has just `event` and `time` in `Rows.y`, for one cause, and finds any late entry in `Rows.entries`. Only
a variant with `takes_late_entry` is given such rows.
"""

import numpy as np

from .rows import Array

CENSORED, EVENT, COMPETING = range(3)


def entry_times(y: Array) -> Array | None:
    """When each row came under observation, or None if all did from the start."""
    return y[:, 2] if y.shape[1] > 2 else None


def weight_at_risk(y: Array, weights: Array, times: Array) -> Array:
    """The summed weight of the rows that are at risk at each of these times."""

    def from_on(ends: Array) -> Array:
        order = np.argsort(ends, kind="stable")
        totals = np.append(np.cumsum(weights[order][::-1])[::-1], 0)
        return np.asarray(totals[np.searchsorted(ends[order], times)])

    entries = entry_times(y)
    return from_on(y[:, 1]) if entries is None else from_on(y[:, 1]) - from_on(entries)


def hazards(y: Array, weights: Array | None) -> tuple[Array, Array, Array, Array]:
    """The distinct times; and at each the weight at risk, and its shares that have the event and a competing one."""
    weights = np.ones(len(y)) if weights is None else weights
    times, which = np.unique(y[:, 1], return_inverse=True)
    at_risk = weight_at_risk(y, weights, times)

    def share_with(status: int) -> Array:
        ended = np.bincount(which, weights * (y[:, 0] == status), len(times))
        return np.asarray(np.divide(ended, at_risk, out=np.zeros(len(times)), where=at_risk > 0).clip(0, 1))

    return times, at_risk, share_with(EVENT), share_with(COMPETING)


def aalen_johansen(y: Array, weights: Array | None = None) -> tuple[Array, Array]:
    """The distinct times, and the chance of the event by each. Without competing events it is 1 less Kaplan-Meier's."""
    times, _, of_event, of_competing = hazards(y, weights)
    free_before = np.append(1, np.cumprod(1 - of_event - of_competing))[:-1]
    return times, np.cumsum(free_before * of_event)


def value_at(times: Array, values: Array, when: Array | float, before: float = 0) -> Array:
    """A step function at some times. It has `values` from each of `times` on, and `before` until the first."""
    return np.asarray(np.append(before, values)[np.searchsorted(times, when, side="right")])
