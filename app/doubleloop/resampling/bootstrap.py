"""Bootstrap samples of whole origins, and inner folds that keep the copies of a row together."""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.resampling.splits import Draw, Splits
from doubleloop.tasks.problem import Problem


def bootstrap_sample(problem: Problem, seed: Sequence[int]) -> Ints:
    """The positions, in order and with repeats, of as many origins as there are, drawn with replacement."""
    units = np.arange(len(problem.y)) if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
    count = units.max() + 1
    copies = np.bincount(np.random.RandomState(list(seed)).randint(count, size=count), minlength=count)
    return np.repeat(np.arange(len(units)), copies[units])


def folds_of_copies(folds: Splits, original: Ints) -> Splits:
    """Folds of some distinct rows as folds of their copies, where `original` says which row each copies."""
    return Splits.of(
        Draw.joining(np.flatnonzero(np.isin(original, fit)), np.flatnonzero(np.isin(original, held)))
        for fit, held in folds
    )
