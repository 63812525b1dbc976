"""Gradient boosting of trees."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators import survival
from doubleloop.learners.estimators.common import CLASS_WEIGHT, FRACTION, MAX_DEPTH, MAX_LEAF_NODES, TOL
from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    RANDOM_STATE,
    Parameter,
    number,
    one_of,
    whole,
)

_BOOSTING = {
    "learning_rate": Parameter(0.1, POSITIVE, "How much each tree contributes.", "low"),
    "max_iter": Parameter(100, whole(1), "The number of boosting rounds.", "low"),
    "max_leaf_nodes": MAX_LEAF_NODES.defaulting_to(31),
    "max_depth": MAX_DEPTH,
    "min_samples_leaf": Parameter(20, whole(1), "The fewest rows in a leaf.", "high"),
    "l2_regularization": Parameter(0.0, NOT_NEGATIVE, "The penalty on leaf values.", "high"),
    "max_features": Parameter(1.0, FRACTION, "The share of the columns tried at each node."),
    "max_bins": Parameter(255, whole(2, 255), "The most bins that a column is cut into."),
    "early_stopping": Parameter(
        "auto",
        BOOLEAN | one_of("auto"),
        'Stop when held-back origins or rows stop improving. "auto": past 10,000 rows.',
    ),
    "validation_fraction": Parameter(
        0.1,
        whole(1) | number(above=0, below=1) | NULL,
        "The share of the origins, or the rows, held back to stop early.",
    ),
    "n_iter_no_change": Parameter(10, whole(1), "The rounds without improvement that end the fit early."),
    "tol": TOL.defaulting_to(1e-7),
    "random_state": RANDOM_STATE,
}
_BOOSTING_GRID: dict[str, list[Any]] = {
    "learning_rate": [0.03, 0.1],
    "max_iter": [50, 100, 200],
    "max_leaf_nodes": [7, 31],
}
_FIT = "doubleloop.portable.early_stopping:fit_boosting"

GRADIENT_BOOSTING = Learner(
    "Histogram-based gradient boosting of trees.",
    Variant(
        "sklearn.ensemble:HistGradientBoostingClassifier",
        _BOOSTING | {"class_weight": CLASS_WEIGHT},
        _BOOSTING_GRID,
        fit_with=_FIT,
    ),
    Variant(
        "sklearn.ensemble:HistGradientBoostingRegressor",
        _BOOSTING
        | {
            "loss": Parameter(
                "squared_error",
                one_of("squared_error", "absolute_error", "gamma", "poisson"),
                "The cost of an error.",
            )
        },
        _BOOSTING_GRID,
        fit_with=_FIT,
    ),
    survival=survival.BOOSTING,
    shared_axes=("max_iter", "n_estimators"),
    shortcut="doubleloop_worker.training.shortcuts.boosting:staged_boosting",
    complexity=5,
)
