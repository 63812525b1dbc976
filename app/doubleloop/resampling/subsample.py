"""A smaller training set that keeps the classes and whole origins."""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.tasks.problem import Problem

# So that a calibration or a threshold can still make folds.
_OF_EACH_CLASS = 2


def subsample(rows: Problem, share: float, seed: Sequence[int]) -> Ints:
    """The positions of about this share of the rows, in their order. With one seed, a larger share holds a smaller."""
    units = np.arange(len(rows.y)) if rows.groups is None else np.unique(rows.groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    positions, classes = rows.task.memberships(rows.y)
    shuffled = np.random.RandomState(list(seed)).permutation(len(sizes))

    # Each unit counts for the rarest class that it has, and the classes are dealt out evenly along the order.
    rarity = np.argsort(np.argsort(rows.independent_class_counts(), kind="stable"))
    strata = np.full(len(sizes), len(rarity))
    np.minimum.at(strata, units[positions], rarity[classes])
    place = np.empty(len(sizes))
    for stratum in np.unique(strata):
        members = shuffled[strata[shuffled] == stratum]
        place[members] = (np.arange(len(members)) + 0.5) / len(members)
    order = shuffled[np.argsort(place[shuffled], kind="stable")]

    taken = np.zeros(len(sizes), bool)
    # A unit is taken if more than half of it fits.
    taken[order] = np.cumsum(sizes[order]) - sizes[order] / 2 < share * len(units)
    taken[order[0]] = True
    for code in np.unique(classes):
        taken[order[np.isin(order, units[positions[classes == code]])][:_OF_EACH_CLASS]] = True
    return np.flatnonzero(taken[units])
