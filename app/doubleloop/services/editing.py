"""Specs for a person to start from."""

from copy import deepcopy
from typing import Any

from doubleloop.spec import catalogue
from doubleloop.spec.candidates import default_of


def starting_spec(dataset: str | None) -> dict[str, Any]:
    tuned = {"estimator": "svm", "grid": "default", "scale_target": True}
    methods = [tuned, {"estimator": "random_forest"}, {"estimator": "dummy"}]
    return {"datasets": [dataset] if dataset else [], "methods": methods}


def as_written(stored: dict[str, Any]) -> dict[str, Any]:
    """The same experiment, without the parameters and options that only repeat their defaults."""
    spec = deepcopy(stored)
    for method in spec["methods"]:
        component = catalogue.estimators().get(method["estimator"])
        variants = [each for each in (component.classification, component.regression) if each] if component else []
        for name, value in list(method["params"].items()):
            defaults = [default_of(name, v.parameters[name], spec["seed"]) for v in variants if name in v.parameters]
            # By repr, as 1 and 1.0 can mean different things.
            if {repr(default) for default in defaults} == {repr(value)}:
                del method["params"][name]
        if method["name"] == method["estimator"]:
            del method["name"]
    spec["methods"] = [{k: v for k, v in method.items() if v not in (None, {}, False)} for method in spec["methods"]]
    return {name: value for name, value in spec.items() if value not in (None, {}, [])}
