"""The preset "auto": the methods that suit a table's shape, with small grids unless a budget allows for more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from doubleloop.learners import catalogue
from doubleloop.methods.defaults import first_able
from doubleloop.methods.effort import USUAL, Effort, Efforts
from doubleloop.methods.spec import Method
from doubleloop.tasks.problem import Problem

# A kernel's cost grows with the square of the rows, and its calibration takes six fits.
MOST_ROWS_OF_A_SMALL_TABLE = 2000
# Past this, not even a budget buys a kernel; a forest is not tuned; and boosting gains from many large trees.
_MANY_ROWS = 10_000
# On fewer rows, boosting is slower than a forest and seldom better.
_FEWEST_ROWS_FOR_BOOSTING = 200

_Written = dict[str, Any]


@dataclass(frozen=True)
class _Tables:
    """What the choice of methods depends on."""

    problems: Sequence[Problem]

    @property
    def fewest_rows(self) -> int:
        return min(len(problem.y) for problem in self.problems)

    @property
    def most_rows(self) -> int:
        return max(len(problem.y) for problem in self.problems)

    @property
    def is_wide(self) -> bool:
        return any(len(problem.features) > len(problem.y) for problem in self.problems)

    @property
    def has_classes(self) -> bool:
        return any(problem.classes for problem in self.problems)

    @property
    def has_times(self) -> bool:
        return any(problem.times is not None for problem in self.problems)

    @property
    def scales_target(self) -> bool:
        return any("scale_target" in problem.task.method_options for problem in self.problems)


def auto_methods(problems: Sequence[Problem], efforts: Efforts = USUAL) -> list[Method]:
    """A dummy, a penalised linear model, the few others that suit the tables' shapes, and their combinations."""
    tables = _Tables(problems)
    offered = [
        _linear(tables, efforts["linear"]),
        _svm(tables, efforts["svm"]),
        _forest(tables, efforts["forest"]),
        _boosting(tables, efforts["boosting"]),
    ]
    methods = [method for method in offered if method]
    if efforts["combinations"] and len(methods) > 1:
        methods.append({"estimator": "best_of"})
        if all(catalogue.estimators()["ensemble"].variant(problem.task) for problem in problems):
            methods.append({"estimator": "ensemble"})
    return [Method.model_validate(method) for method in [{"estimator": "dummy"}, *methods]]


def _linear(tables: _Tables, effort: Effort) -> _Written:
    estimator = first_able(("elastic_net", "cox"), [problem.task for problem in tables.problems])
    method: _Written = {"estimator": estimator, "scale_target": tables.scales_target}
    is_quick = effort == Effort.QUICK
    if tables.is_wide:
        if is_quick:
            return method | {"params": {"l1_ratio": 0.5, "alpha": 0.1}}
        return method | {"params": {"l1_ratio": 0.5}, "grid": {"alpha": [0.3, 0.1, 0.03, 0.01]}}
    if tables.has_times:
        return method | ({"params": {"alpha": 10}} if is_quick else {"grid": {"alpha": [1000, 100, 10, 1]}})
    if is_quick:
        return method | {"params": {"l1_ratio": 0.1, "alpha": 0.01}}
    return method | {"grid": {"alpha": [0.3, 0.1, 0.03, 0.01, 0.003, 0.001], "l1_ratio": [0.1, 0.9]}}


def _svm(tables: _Tables, effort: Effort) -> _Written | None:
    is_small = tables.most_rows <= MOST_ROWS_OF_A_SMALL_TABLE
    is_wanted = effort >= (Effort.USUAL if is_small else Effort.THOROUGH) and tables.most_rows <= _MANY_ROWS
    # Only for these targets can an SVM give probabilities, or does it need none.
    if not is_wanted or not all(problem.task.method_options for problem in tables.problems):
        return None
    method: _Written = {"estimator": "svm", "scale_target": tables.scales_target}
    if tables.has_classes:
        method["calibration"] = {"probabilities_only": True}
    if tables.is_wide:
        return method | {"params": {"kernel": "linear", "C": 0.1}}
    if effort == Effort.USUAL:
        return method | {"grid": {"C": [0.3, 1, 10]}}
    if is_small:
        return method | {"grid": {"C": [0.3, 1, 3, 10, 30], "gamma": ["scale", 0.003, 0.03]}}
    # A third of the rows takes a ninth of the time.
    ranges = {"C": {"low": 0.3, "high": 30, "log": True}, "gamma": {"low": 0.003, "high": 0.3, "log": True}}
    return method | {"search": {"strategy": "halving", "candidates": 18, "ranges": ranges}}


def _forest(tables: _Tables, effort: Effort) -> _Written | None:
    if not effort:
        return None
    method: _Written = {"estimator": "random_forest"}
    if tables.has_times:
        # Each leaf holds a whole curve, which takes more rows to estimate.
        leaf = int(np.clip(tables.fewest_rows // 40, 3, 15))
        if effort >= Effort.THOROUGH:
            return method | {"params": {"n_estimators": 200}, "grid": {"min_samples_leaf": [4 * leaf, leaf]}}
        fewer = {"n_estimators": 30} if effort == Effort.QUICK else {}
        return method | {"params": {"min_samples_leaf": leaf, **fewer}}
    share = "sqrt" if tables.is_wide or tables.has_classes else 0.33
    is_large = tables.fewest_rows > _MANY_ROWS
    if effort == Effort.QUICK:
        trees = 30 if is_large else 50
        return method | {"params": {"n_estimators": trees, "max_features": share, "min_samples_leaf": 5}}
    if tables.is_wide:
        return method | {"params": {"n_estimators": 200 if effort == Effort.USUAL else 500, "max_features": share}}
    if effort >= Effort.THOROUGH:
        # A few trees are enough to tell poor settings from good ones.
        ranges = {"max_features": {"low": 0.1, "high": 0.7}, "min_samples_leaf": {"low": 1, "high": 20, "log": True}}
        halving = {"strategy": "halving", "candidates": 9, "resource": "n_estimators", "max_resource": 200}
        return method | {"search": halving | {"ranges": ranges}}
    if is_large:
        return method | {"params": {"n_estimators": 100, "max_features": share, "min_samples_leaf": 5}}
    return method | {"params": {"n_estimators": 200, "max_features": share}, "grid": {"min_samples_leaf": [1, 5]}}


def _boosting(tables: _Tables, effort: Effort) -> _Written | None:
    if not effort or tables.fewest_rows < _FEWEST_ROWS_FOR_BOOSTING or tables.is_wide:
        return None
    if tables.has_times:
        settings = _survival_boosting(effort)
    elif tables.fewest_rows > _MANY_ROWS:
        settings = _long_boosting(effort)
    else:
        settings = _short_boosting(effort, is_small=tables.fewest_rows <= MOST_ROWS_OF_A_SMALL_TABLE)
    return {"estimator": "gradient_boosting", **settings}


def _survival_boosting(effort: Effort) -> _Written:
    if effort >= Effort.THOROUGH:
        return {"params": {"min_samples_leaf": 10}, "grid": {"max_depth": [1, 2, 4], "n_estimators": [50, 100, 200]}}
    return {"params": {"max_depth": 2, "min_samples_leaf": 10}}


def _short_boosting(effort: Effort, *, is_small: bool) -> _Written:
    params = {"max_features": 0.5, "max_bins": 32 if is_small else 255}
    if effort >= Effort.THOROUGH:
        grid = {"max_iter": [50, 100, 200, 400], "max_leaf_nodes": [3, 7, 15] if is_small else [7, 15, 63]}
        return {"params": params | {"learning_rate": 0.05}, "grid": grid}
    params["max_leaf_nodes"] = 7 if is_small else 31
    if effort == Effort.QUICK:
        return {"params": params | {"max_iter": 50}}
    return {"params": params, "grid": {"max_iter": [25, 50, 100]}}


def _long_boosting(effort: Effort) -> _Written:
    # The rounds are tuned instead of stopped early: one fit serves them all, and its time is known beforehand.
    params = {"max_features": 0.5, "early_stopping": False}
    if effort == Effort.QUICK:
        return {"params": params | {"learning_rate": 0.2, "max_iter": 50}}
    rounds = [25, 50, 100, 200, 400, 800]
    if effort == Effort.USUAL:
        return {"params": params | {"max_leaf_nodes": 63}, "grid": {"max_iter": rounds[:-2]}}
    if effort == Effort.THOROUGH:
        return {"params": params, "grid": {"max_iter": rounds, "max_leaf_nodes": [15, 255]}}
    grid = {"max_iter": [3 * each for each in rounds], "max_leaf_nodes": [7, 31, 255]}
    return {"params": params | {"learning_rate": 0.05}, "grid": grid}
