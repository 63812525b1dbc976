"""Specs for a person to start from."""

from copy import deepcopy
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import changed_params, default_imputation
from doubleloop.methods.spec import Method
from doubleloop.tasks import TASKS

_MOST_NAMED = 3


def proposed_name(stored: dict[str, Any]) -> str:
    """A name by which to find an experiment again, from its datasets and methods."""
    parts = []
    for what in ("datasets", "methods"):
        names = [each["name"][:30] for each in stored[what]]
        parts.append(", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} {what}")
    return ": ".join(parts)


def as_written(stored: dict[str, Any]) -> dict[str, Any]:
    """The same experiment, without the parameters and options that only repeat their defaults."""
    spec = deepcopy(stored)
    if spec["name"] == proposed_name(stored):
        del spec["name"]
    tasks = {TASKS[entry["task"]] for entry in spec["datasets"]}
    seed = spec["seed"]
    for method in spec["methods"]:
        if catalogue.is_installed(whole := Method(**method)) and whole.impute == default_imputation(whole):
            del method["impute"]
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
