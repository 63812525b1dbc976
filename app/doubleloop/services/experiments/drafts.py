"""Specs for a person to start from."""

import re
from typing import Any

from sqlalchemy import select

from doubleloop.experiment.spec import DatasetEntry, ExperimentSpec
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import changed_params, default_imputation
from doubleloop.methods.members import default_members
from doubleloop.methods.spec import Method
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup
from doubleloop.services.datasets.roles import overridden
from doubleloop.spec.roles import Roles
from doubleloop.store.models import Experiment
from doubleloop.tasks import TASKS
from doubleloop.tasks.base import Task

_MOST_NAMED = 3
_RUN_NUMBER = re.compile(r" \(run \d+\)$")
# A name may have 200 characters, and this leaves room for the number of a run.
_LONGEST_STEM = 185


def proposed_name(stored: dict[str, Any]) -> str:
    """A name by which to find an experiment again, from its datasets and methods."""
    parts = []
    for what in ("datasets", "methods"):
        names = [each["name"][:30] for each in stored[what]]
        parts.append(", ".join(names) if len(names) <= _MOST_NAMED else f"{len(names)} {what}")
    return ": ".join(parts)[:_LONGEST_STEM]


def unused_name(service: Service, name: str) -> str:
    """The name itself if no experiment has it, and otherwise the name with the first free number of a run."""
    stem = _RUN_NUMBER.sub("", name)[:_LONGEST_STEM]
    with service.database.read() as session:
        taken = set(session.scalars(select(Experiment.name).where(Experiment.name.startswith(stem, autoescape=True))))
    run = 1
    while name in taken:
        run += 1
        name = f"{stem} (run {run})"
    return name


def copy_of(service: Service, stored: dict[str, Any]) -> dict[str, Any]:
    """The same experiment under another name, without the roles and options that only repeat their defaults."""
    spec = {name: value for name, value in stored.items() if value not in (None, {}, [])}
    for name in ("reuse", "shortcuts"):
        if spec.get(name) == ExperimentSpec.model_fields[name].default:
            del spec[name]
    if _RUN_NUMBER.sub("", stored["name"]) == proposed_name(stored):
        # The builder proposes one again, for the datasets and methods that the copy ends up with.
        del spec["name"]
    else:
        spec["name"] = unused_name(service, stored["name"])
    spec["datasets"] = [_entry_as_written(service, entry) for entry in stored["datasets"]]
    spec["methods"] = methods_as_written(stored)
    return spec


def _entry_as_written(service: Service, stored: dict[str, Any]) -> dict[str, Any]:
    """The entry without its name, and without each role, that would be the same if it were left to the upload."""
    entry = dict(stored)
    with service.database.read() as session:
        dataset = lookup.find(session, stored["dataset"])
        uploaded = Roles(**dataset.roles)
        if entry["name"] == dataset.name:
            del entry["name"]
    roles = overridden(uploaded, DatasetEntry(**stored))
    for role in reversed(Roles.model_fields):
        shorter = {name: value for name, value in entry.items() if name != role}
        if overridden(uploaded, DatasetEntry(**shorter)) == roles:
            entry = shorter
    return entry


def methods_as_written(stored: dict[str, Any]) -> list[dict[str, Any]]:
    """A stored spec's methods, without the parameters and options that only repeat their defaults."""
    tasks = {TASKS[entry["task"]] for entry in stored["datasets"]}
    methods = [_method_as_written(method, tasks, stored["seed"]) for method in stored["methods"]]
    # Without their list of members, combinations follow the methods that are then added or removed.
    usual = [method.name for method in default_members([Method(**method) for method in stored["methods"]])]
    for method in methods:
        if method.get("members") == usual:
            del method["members"]
    return methods


def _method_as_written(stored: dict[str, Any], tasks: set[Task], seed: int) -> dict[str, Any]:
    estimator = catalogue.estimators().get(stored["estimator"])
    method = dict(stored)
    method["params"] = changed_params(estimator, stored["params"], tasks, seed)
    method["preprocess"] = [_step_as_written(step, tasks, seed) for step in stored["preprocess"]]
    if stored.get("search"):
        ranges = {name: _range_as_written(values) for name, values in stored["search"]["ranges"].items()}
        method["search"] = stored["search"] | {"ranges": ranges}

    defaults: dict[str, Any] = {"name": stored["estimator"], "params": {}, "grid": {}, "select": "best"}
    if estimator:
        defaults["preprocess"] = list(estimator.preprocess)
    # Some estimators standardise the target unless they are told not to.
    if not (estimator and estimator.needs_scaled_target):
        defaults["scale_target"] = False
    parsed = Method(**stored)
    if catalogue.is_installed(parsed):
        defaults["impute"] = default_imputation(parsed).model_dump()
    return {name: value for name, value in method.items() if value is not None and value != defaults.get(name)}


def _range_as_written(stored: object) -> object:
    if isinstance(stored, dict) and stored.get("log") is False:
        return {name: value for name, value in stored.items() if name != "log"}
    return stored


def _step_as_written(stored: dict[str, Any], tasks: set[Task], seed: int) -> dict[str, Any] | str:
    name: str = stored["step"]
    params = changed_params(catalogue.steps().get(name), stored["params"], tasks, seed)
    return {"step": name, "params": params} if params else name
