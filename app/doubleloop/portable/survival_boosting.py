"""Fit scikit-survival's boosting of Cox's partial likelihood (Ridgeway 1999)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from .baseline_curves import baseline_model
from .hazards import martingale_residuals
from .rows import Array, Rows

# The library takes time in the square of the rows, which is minutes a fit past this.
_MOST_ROWS_BOOSTED_BY_LIBRARY = 10_000

# From the rows' risks to their martingale residuals.
Residuals = Callable[[Array], Array]
# From a number of rows, a share and a random state to whether each row is drawn.
Draw = Callable[[int, float, np.random.RandomState], Array]


def fit_boosting(model: Any, rows: Rows) -> Any:
    """The fitted GradientBoostingSurvivalAnalysis."""
    if boosts_by_sorted_sums(rows):
        return boost(model, rows, partial(martingale_residuals, y=rows.y, weights=rows.weights), drawn_rows)
    return _with_baseline(model.fit(rows.x, rows.y), rows)


def boosts_by_sorted_sums(rows: Rows) -> bool:
    """Whether the rounds are run here: for many rows, and for weights, which the library gives only to its trees."""
    return rows.weights is not None or len(rows.y) > _MOST_ROWS_BOOSTED_BY_LIBRARY


def drawn_rows(count: int, share: float, random: np.random.RandomState) -> Array:
    """Whether each row is in a random share of them."""
    return random.permutation(count) < max(1, int(share * count))


def boost(model: Any, rows: Rows, residuals_at: Residuals, draw: Draw) -> Any:
    """The model, with a tree for each round that is fitted to these residuals."""
    count = len(rows.y)
    rounds = model.n_estimators
    # One round on a few rows, with an event among them, sets the model up and shows how it makes a tree.
    few = np.argsort(~rows.y["event"])[:100]
    template = model.set_params(n_estimators=1).fit(rows.x[few], rows.y[few]).estimators_[0, 0]
    random = np.random.RandomState(model.random_state)
    weights = np.ones(count) if rows.weights is None else rows.weights
    trees = np.empty((rounds, 1), object)
    risk = np.zeros(count)
    for index in range(rounds):
        of_drawn = weights * draw(count, model.subsample, random) if model.subsample < 1 else weights
        tree = clone(template).set_params(random_state=random).fit(rows.x, residuals_at(risk), sample_weight=of_drawn)
        risk += model.learning_rate * tree.predict(rows.x)
        trees[index, 0] = tree
    model.set_params(n_estimators=rounds)
    model.estimators_ = trees
    model.n_estimators_ = rounds
    # Those were the few rows' losses.
    model.train_score_ = np.full(rounds, np.nan)
    return _with_baseline(model, rows)


def _with_baseline(model: Any, rows: Rows) -> Any:
    model._baseline_model = baseline_model(model.predict(rows.x), rows.y, rows.weights)
    return model
