"""Specs for a person to start from."""

from copy import deepcopy
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import changed_params
from doubleloop.methods.defaults import default_method
from doubleloop.tasks import TASKS


def starting_spec(dataset: str | None) -> dict[str, Any]:
    """A spec to start editing from: an SVM, a random forest and a dummy baseline."""
    methods = [default_method("svm"), {"estimator": "random_forest"}, {"estimator": "dummy"}]
    return {"datasets": [dataset] if dataset else [], "methods": methods}


def as_written(stored: dict[str, Any]) -> dict[str, Any]:
    """The same experiment, without the parameters and options that only repeat their defaults."""
    spec = deepcopy(stored)
    tasks, seed = {TASKS[entry["task"]] for entry in spec["datasets"]}, spec["seed"]
    for method in spec["methods"]:
        estimator = catalogue.estimators().get(method["estimator"])
        method["params"] = changed_params(estimator, method["params"], tasks, seed)
        for index, item in enumerate(method["preprocess"]):
            params = changed_params(catalogue.steps().get(item["step"]), item["params"], tasks, seed)
            method["preprocess"][index] = item | {"params": params} if params else item["step"]
        if estimator and method["preprocess"] == list(estimator.preprocess):
            del method["preprocess"]
        if method["name"] == method["estimator"]:
            del method["name"]
        if method["select"] == "best":
            del method["select"]
    spec["methods"] = [{k: v for k, v in method.items() if v not in (None, {}, False)} for method in spec["methods"]]
    return {name: value for name, value in spec.items() if value not in (None, {}, [])}
