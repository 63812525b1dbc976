"""A decision tree, and forests of them."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators import survival
from doubleloop.learners.estimators.common import CLASS_WEIGHT, TREE
from doubleloop.learners.parameters import (
    BOOLEAN,
    NULL,
    POSITIVE,
    Parameter,
    one_of,
    whole,
)
from doubleloop.spec.base import Params

_CLASS_CRITERION = Parameter("gini", one_of("gini", "entropy", "log_loss"), "How a split's quality is measured.")
_VALUE_CRITERION = Parameter(
    "squared_error", one_of("squared_error", "absolute_error", "poisson"), _CLASS_CRITERION.description
)
_SPLITTER = Parameter("best", one_of("best", "random"), "Whether to try every cut point or random ones.")
_TREE_GRID: dict[str, list[Any]] = {"max_depth": [2, 4, 8, None], "min_samples_leaf": [1, 5, 20]}
_FIT_VALUES = "doubleloop.portable.trees:fit_trees"

DECISION_TREE = Learner(
    "One decision tree.",
    Variant(
        "sklearn.tree:DecisionTreeClassifier",
        TREE | {"criterion": _CLASS_CRITERION, "splitter": _SPLITTER, "class_weight": CLASS_WEIGHT},
        _TREE_GRID,
    ),
    Variant(
        "sklearn.tree:DecisionTreeRegressor",
        TREE | {"criterion": _VALUE_CRITERION, "splitter": _SPLITTER},
        _TREE_GRID,
        fit_with=_FIT_VALUES,
    ),
    native_multilabel=True,
    complexity=2,
)


def _forest_conflict(params: Params) -> str | None:
    if params["max_samples"] is not None and not params["bootstrap"]:
        return "max_samples needs bootstrap. Set bootstrap to true, or leave max_samples out."
    return None


def _forest(description: str, stem: str, *, bootstrap: bool, for_survival: Variant | None = None) -> Learner:
    common = TREE | {
        "n_estimators": Parameter(100, whole(1), "The number of trees.", "low"),
        "bootstrap": Parameter(bootstrap, BOOLEAN, "Whether each tree sees a resample of the rows."),
        "max_samples": Parameter(None, whole(1) | POSITIVE | NULL, "The size of a resample, or its share of the rows."),
    }
    classes = {
        "criterion": _CLASS_CRITERION,
        "max_features": TREE["max_features"].defaulting_to("sqrt"),
        "class_weight": Parameter(None, one_of("balanced_subsample") | CLASS_WEIGHT.accepts, CLASS_WEIGHT.description),
    }
    values = {"criterion": _VALUE_CRITERION, "max_features": TREE["max_features"].defaulting_to(1.0)}
    grid: dict[str, list[Any]] = {"max_features": ["sqrt", 0.5], "min_samples_leaf": [1, 3, 10]}
    return Learner(
        description,
        Variant(f"sklearn.ensemble:{stem}Classifier", common | classes, grid, _forest_conflict),
        Variant(f"sklearn.ensemble:{stem}Regressor", common | values, grid, _forest_conflict, fit_with=_FIT_VALUES),
        native_multilabel=True,
        survival=for_survival,
        shared_axes=("n_estimators",),
        shortcut="doubleloop_worker.training.shortcuts.forest:one_forest",
        complexity=4,
    )


RANDOM_FOREST = _forest(
    "Decision trees on resampled rows, averaged.", "RandomForest", bootstrap=True, for_survival=survival.FOREST
)

EXTRA_TREES = _forest("Decision trees with random cut points, averaged.", "ExtraTrees", bootstrap=False)
