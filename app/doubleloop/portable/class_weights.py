"""What `class_weight` means for every estimator: a factor on the weight of each row of a class."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .rows import Rows


def with_class_weights(rows: Rows, class_weight: Any) -> Rows:
    """The rows, with their classes' weights in their own. "balanced" gives every class the same total weight.

    scikit-learn's estimators differ in that: some count the rows, whatever they weigh.
    """
    if class_weight is None:
        return rows
    factors = np.ones(len(rows.y))
    # One model for several labels multiplies their factors, as in scikit-learn.
    for target in rows.y.reshape(len(rows.y), -1).T:
        classes, codes = np.unique(target, return_inverse=True)
        factors *= compute_class_weight(class_weight, classes=classes, y=target, sample_weight=rows.weights)[codes]
    return replace(rows, weights=factors if rows.weights is None else factors * rows.weights)


def fit_with_class_weights(estimator: Any, rows: Rows) -> Any:
    """The estimator, fitted with its `class_weight` given as weights of the rows."""
    class_weight = estimator.class_weight
    rows = with_class_weights(rows, class_weight)
    estimator.set_params(class_weight=None).fit(rows.x, rows.y, **rows.weighing)
    return estimator.set_params(class_weight=class_weight)
