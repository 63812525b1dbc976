"""Eliminate once for every size: a smaller set of columns is reached by way of the larger ones.

This is the recursive feature elimination of Guyon, Weston, Barnhill and Vapnik (2002). It must keep the columns that
scikit-learn's `RFE` keeps.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest

from doubleloop.arrays import Ints
from doubleloop.learners.recipes import Part
from doubleloop_worker.training.messages import noting
from doubleloop_worker.training.shortcuts.interface import Prepared


def one_elimination(data: Prepared, step: Part, rfe: Any) -> tuple[Any, Sequence[str]]:
    """The shortcut for RFE: a selector of the columns that it would keep."""
    width = data.train.shape[1]
    size = rfe.n_features_to_select
    if size is None:
        size = width // 2
    elif not isinstance(size, int):
        size = int(width * size)
    if not 0 < size < width:
        return rfe, ()
    at_a_time = rfe.step if isinstance(rfe.step, int) else int(max(1, rfe.step * width))
    # Each round's columns, the least needed first, and what its fit warned of.
    rounds: list[tuple[Ints, list[str]]] = data.shared(step.key(without=("n_features_to_select",)), list)
    needed = math.ceil((width - size) / at_a_time)
    while len(rounds) < needed:
        columns = np.sort(rounds[-1][0][at_a_time:]) if rounds else np.arange(width)
        with noting() as notes:
            model = clone(rfe.estimator).fit(data.train[:, columns], data.y)
        squares = np.atleast_2d(model.coef_ if hasattr(model, "coef_") else model.feature_importances_) ** 2
        rounds.append((columns[np.argsort(squares.sum(axis=0), kind="stable")], notes))
    kept = np.isin(np.arange(width), rounds[needed - 1][0][-size:])
    warned = dict.fromkeys(note for _, notes in rounds[:needed] for note in notes)
    return SelectKBest(lambda *_: kept.astype(float), k=size), list(warned)
