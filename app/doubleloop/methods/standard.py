"""The preset "standard": what a careful reviewer would ask to see, tuned for the task and the table's shape."""

from collections.abc import Sequence
from typing import Any

from doubleloop.errors import listed
from doubleloop.learners import catalogue
from doubleloop.learners.libraries import installed_version
from doubleloop.learners.recipes import variant_for
from doubleloop.methods.abilities import takes_weights, why_not_followed
from doubleloop.methods.defaults import default_method, first_able, needs_probabilities
from doubleloop.methods.spec import Method
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

# A kernel's cost grows with the square of the rows.
_MOST_ROWS_FOR_A_KERNEL = 20_000
_MOST_BOOSTED_COLUMNS = 200
_FEW_ROWS = 400


def standard_methods(problems: Sequence[Problem], metrics: Sequence[str]) -> tuple[list[Method], list[Notice]]:
    """A dummy, a penalised linear model, an SVM, a forest and a booster; and a warning of any that cannot serve."""
    tasks = [problem.task for problem in problems]
    rows = [len(problem.y) for problem in problems]
    is_wide = any(len(problem.features) > len(problem.y) for problem in problems)
    svms = ("linear_svm", "svm") if max(rows) > _MOST_ROWS_FOR_A_KERNEL else ("svm", "linear_svm")
    names = ["dummy", first_able(("elastic_net", "cox"), tasks), first_able(svms, tasks)]
    methods = {name: default_method(name, metrics) for name in (*names, "random_forest", "gradient_boosting")}
    if min(rows) < _FEW_ROWS:
        small = {"min_samples_leaf": max(min(rows) // 20, 2), "max_leaf_nodes": 7, "learning_rate": 0.1, "max_bins": 32}
        variants = [variant_for(catalogue.estimators()["gradient_boosting"], task) for task in tasks]
        methods["gradient_boosting"]["params"] = {
            name: value for name, value in small.items() if all(variant.parameter(name) for variant in variants)
        }
    if is_wide:
        methods[names[1]]["grid"] = {"alpha": [0.3, 0.1, 0.03, 0.01], "l1_ratio": [0.2, 0.5, 1]}
        methods["random_forest"]["params"] = {"max_features": "sqrt", "n_estimators": 300}
        if "svm" in methods:
            methods["svm"] |= {"params": {"kernel": "linear"}, "grid": {"C": [1e-4, 1e-3, 0.01, 0.1, 1]}}
        if min(len(problem.features) for problem in problems) > _MOST_BOOSTED_COLUMNS:
            selection: dict[str, Any] = {"step": "select_k_best", "params": {"k": _MOST_BOOSTED_COLUMNS}}
            methods["gradient_boosting"]["preprocess"] = [selection]
    unable = [name for name in methods if any(_cannot_serve(name, problem, metrics) for problem in problems)]
    wanting = "late entry" if any(problem.entries is not None for problem in problems) else "row weights"
    message = f"The standard methods lack {listed(unable)} here, for want of {wanting} or of probabilities."
    notices = [Notice(code="standard_left_out", message=message)] if unable else []
    return [Method.model_validate(method) for name, method in methods.items() if name not in unable], notices


def _cannot_serve(name: str, problem: Problem, metrics: Sequence[str]) -> bool:
    learner = catalogue.estimators()[name]
    task = problem.task
    if learner.variant(task) is None or not all(map(installed_version, learner.libraries_for(task))):
        return False  # The method is refused, with the remedy.
    if needs_probabilities(metrics) and not (learner.probabilities or "calibration" in task.method_options):
        return True
    if why_not_followed(name, problem):
        return True
    return problem.weights is not None and not takes_weights(variant_for(learner, task))
