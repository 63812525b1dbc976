"""The preset "auto": the methods that suit a table's shape, with small grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from doubleloop.learners import catalogue
from doubleloop.methods.defaults import first_able
from doubleloop.methods.spec import Method
from doubleloop.tasks.problem import Problem

# A kernel's cost grows with the square of the rows, and its calibration takes six fits.
_MOST_ROWS_FOR_A_KERNEL = 2000
# On fewer rows, boosting is slower than a forest and seldom better.
_FEWEST_ROWS_FOR_BOOSTING = 200


def auto_methods(problems: Sequence[Problem]) -> list[Method]:
    """A dummy, a penalised linear model, the few others that suit the tables' shapes, and their combinations."""
    tasks = [problem.task for problem in problems]
    rows = [len(problem.y) for problem in problems]
    is_wide = any(len(problem.features) > len(problem.y) for problem in problems)
    methods = [{"estimator": "dummy"}, _linear(problems, is_wide=is_wide)]
    # Only for these targets can an SVM give probabilities, or does it need none.
    if all(task.method_options for task in tasks) and max(rows) <= _MOST_ROWS_FOR_A_KERNEL:
        methods.append(_svm(problems, is_wide=is_wide))
    methods.append(_forest(problems, is_wide=is_wide))
    if min(rows) >= _FEWEST_ROWS_FOR_BOOSTING and not is_wide:
        methods.append(_boosting(problems))
    methods.append({"estimator": "best_of"})
    if all(catalogue.estimators()["ensemble"].variant(task) for task in tasks):
        methods.append({"estimator": "ensemble"})
    return [Method.model_validate(method) for method in methods]


def _linear(problems: Sequence[Problem], *, is_wide: bool) -> dict[str, Any]:
    estimator = first_able(("elastic_net", "cox"), [problem.task for problem in problems])
    method: dict[str, Any] = {"estimator": estimator, "scale_target": _scales_target(problems)}
    if _has_times(problems) and not is_wide:
        return method | {"grid": {"alpha": [1000, 100, 10, 1]}}
    if is_wide:
        return method | {"params": {"l1_ratio": 0.5}, "grid": {"alpha": [0.3, 0.1, 0.03, 0.01]}}
    return method | {"grid": {"alpha": [0.3, 0.1, 0.03, 0.01, 0.003, 0.001], "l1_ratio": [0.1, 0.9]}}


def _svm(problems: Sequence[Problem], *, is_wide: bool) -> dict[str, Any]:
    method: dict[str, Any] = {"estimator": "svm", "scale_target": _scales_target(problems)}
    if any(problem.classes for problem in problems):
        method["calibration"] = {"probabilities_only": True}
    if is_wide:
        return method | {"params": {"kernel": "linear", "C": 0.1}}
    return method | {"grid": {"C": [0.3, 1, 10]}}


def _forest(problems: Sequence[Problem], *, is_wide: bool) -> dict[str, Any]:
    if _has_times(problems):
        # Each leaf holds a whole curve, which takes more rows to estimate.
        leaf = int(np.clip(min(len(problem.y) for problem in problems) // 40, 3, 15))
        return {"estimator": "random_forest", "params": {"min_samples_leaf": leaf}}
    share = "sqrt" if is_wide or any(problem.classes for problem in problems) else 0.33
    params = {"n_estimators": 200, "max_features": share}
    return {"estimator": "random_forest", "params": params, "grid": None if is_wide else {"min_samples_leaf": [1, 5]}}


def _boosting(problems: Sequence[Problem]) -> dict[str, Any]:
    if _has_times(problems):
        return {"estimator": "gradient_boosting", "params": {"max_depth": 2, "min_samples_leaf": 10}}
    is_large = min(len(problem.y) for problem in problems) > _MOST_ROWS_FOR_A_KERNEL
    params = {"max_leaf_nodes": 31 if is_large else 7, "max_features": 0.5, "max_bins": 255 if is_large else 32}
    return {"estimator": "gradient_boosting", "params": params, "grid": {"max_iter": [25, 50, 100]}}


def _has_times(problems: Sequence[Problem]) -> bool:
    return any(problem.times is not None for problem in problems)


def _scales_target(problems: Sequence[Problem]) -> bool:
    return any("scale_target" in problem.task.method_options for problem in problems)
