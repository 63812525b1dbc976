"""Turn a spec as written into one with every default filled in, with its splits made and checked."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from doubleloop.data.table import Table
from doubleloop.data.warnings import CHECKS, warnings_about, with_whole_remedy
from doubleloop.errors import Fault, Invalid, NotFound, Path, quoted, within
from doubleloop.methods.columns import as_seen_by, check_columns
from doubleloop.methods.defaults import default_methods, needs_probabilities
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.methods.standard import standard_methods
from doubleloop.methods.suitability import check_method, check_trainable, check_tunable_on_single_rows
from doubleloop.resampling.plan import plan_inner, plan_outer
from doubleloop.resampling.spec import load
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup
from doubleloop.services.experiments import webhooks
from doubleloop.services.experiments.plans import PlannedEntry
from doubleloop.services.experiments.roles import overridden
from doubleloop.services.experiments.spec import DatasetEntry, ExperimentSpec
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, target_names
from doubleloop.stages import OF_EXPERIMENT
from doubleloop.stages.track import Track
from doubleloop.store.tables import open_table
from doubleloop.tasks.aggregation import aggregated
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import check_metrics

_PER_DATASET = ("outer", "inner", "metrics")


@dataclass(frozen=True)
class _PosedEntry:
    spec: DatasetEntry
    serial: int
    table: Table
    problem: Problem
    # How the table was read and what its columns are for, as the fields of an upload.
    upload_fields: dict[str, Any]


@dataclass(frozen=True)
class Resolved:
    """An experiment that has passed every check: the spec to store, its splits, its tracks and its warnings."""

    spec: dict[str, Any]
    entries: list[PlannedEntry]
    # By entry and method.
    tracks: dict[tuple[int, int], Track]
    notices: list[Notice]

    @property
    def cells(self) -> int:
        """Of all tracks and stages."""
        return sum(stage(track).cells for track in self.tracks.values() for stage in OF_EXPERIMENT)


class _Faults:
    """Goes on after a refusal, so that one answer names every bad field."""

    def __init__(self) -> None:
        self._found: list[Fault] = []

    @contextmanager
    def at(self, *prefix: str | int, about: str | None = None) -> Iterator[None]:
        try:
            with within(*prefix):
                yield
        except Invalid as error:
            subject = f"Dataset {quoted(about)}: " if about else ""
            self._found += [Fault(fault.path, subject + fault.detail) for fault in error.faults]

    def raise_any(self) -> None:
        if self._found:
            raise Invalid(*self._found)


def resolve_experiment(service: Service, given: ExperimentSpec, *, preview: bool = False) -> Resolved:
    """Raises Invalid with every field that is at fault. A `preview` makes only some splits, and cannot be run."""
    faults = _Faults()
    notices: list[Notice] = []
    if given.webhook:
        with faults.at():
            webhooks.check_url(service.settings, given.webhook.url)
    posed: list[_PosedEntry] = []
    for index, entry in enumerate(given.datasets):
        with faults.at("datasets", index):
            item = _pose(service, entry, given, notices)
            if item.spec.name in [other.spec.name for other in posed]:
                raise Invalid.at("name", f"Two datasets are called {quoted(item.spec.name)}. Give each its own name.")
            posed.append(item)
            item.spec.metrics = entry.metrics or given.metrics or [item.problem.task.default_metric]
        if len(posed) == index + 1:
            with faults.at(*_owner(entry, index, "metrics"), "metrics"):
                check_metrics(item.spec.metrics or (), item.problem)
    methods = _resolve_methods(given, posed, faults, notices) if posed else []
    faults.raise_any()

    planned = []
    for index, (entry, item) in enumerate(zip(given.datasets, posed, strict=True)):
        found: list[Notice] = []
        outer = None
        with faults.at(*_owner(entry, index, "outer"), "outer", about=item.spec.name):
            outer = plan_outer(item.problem, entry.outer or given.outer, given.seed, item.table, preview=preview)
        if outer is None:
            continue
        with faults.at(*_owner(entry, index, "inner"), about=item.spec.name):
            tuned = any(method.tuner() for method in methods)
            inner = plan_inner(item.problem, outer, entry.inner or given.inner, given.seed, item.table, tuned=tuned)
            if tuned and load(inner.spec).tests_single_rows:
                check_tunable_on_single_rows((item.spec.metrics or [])[0], item.problem)
            if min(inner.fold_counts) < 2 and any(method.select != "best" for method in methods):
                raise Invalid.at("inner", 'One fold gives no standard error. Use more, or set select to "best".')
            item.spec.outer = outer.spec
            item.spec.inner = inner.spec
            planned.append(PlannedEntry(item.serial, item.problem, outer, inner))
            found += [with_whole_remedy(notice, item.upload_fields) for notice in outer.notices + inner.notices]
        for position, method in enumerate(methods):
            with faults.at("methods", position, about=item.spec.name):
                check_columns(method, item.problem, item.table, item.spec)
                seen = as_seen_by(method, item.problem, item.table)
                found += check_method(method, item.spec.metrics or (), seen, outer)
        notices += [notice.about(f"Dataset {quoted(item.spec.name)}") for notice in found]
    faults.raise_any()

    tracks = {
        (index, position): Track(method, plan.problem.task, item.spec.metrics or (), given.seed, plan.facts)
        for index, (item, plan) in enumerate(zip(posed, planned, strict=True))
        for position, method in enumerate(methods)
    }
    resolved = Resolved(_stored_spec(given, posed, methods), planned, tracks, list(dict.fromkeys(notices)))
    if resolved.cells > (limit := service.settings.max_experiment_cells):
        raise Invalid.at(
            "methods",
            f"There are {resolved.cells:,} cells, and the limit is {limit:,}. Use fewer candidates or splits.",
        )
    return resolved


def _owner(entry: DatasetEntry, index: int, field: str) -> Path:
    return () if getattr(entry, field) is None else ("datasets", index)


def _pose(service: Service, entry: DatasetEntry, whole: ExperimentSpec, notices: list[Notice]) -> _PosedEntry:
    with service.database.read() as session:
        try:
            dataset = lookup.find(session, entry.dataset)
        except NotFound as error:
            raise Invalid.at("dataset", str(error)) from None
    table = open_table(service.database, dataset)
    uploaded = Roles(**dataset.roles)
    roles = overridden(uploaded, entry)
    loops = (entry.outer or whole.outer, entry.inner or whole.inner)
    splitting = [loop.column for loop in loops if loop and loop.column and loop.column in table.by_name]
    roles.exclude = list(dict.fromkeys([*(roles.exclude or ()), *splitting]))
    spec = DatasetEntry(
        dataset=dataset.id, name=entry.name or dataset.name, aggregate=entry.aggregate, **roles.model_dump()
    )
    problem = pose(table, spec)
    check_trainable(problem, table.lines)
    problem = aggregated(problem, spec.aggregate)
    spec.task = problem.task.name
    spec.positive = problem.positive_label or spec.positive
    found = [Notice(**warning) for warning in dataset.description["warnings"]]
    given = dataset.description["read_as"] | roles.model_dump()
    if roles != overridden(uploaded, DatasetEntry(dataset=dataset.id)) or dataset.description.get("checks") != CHECKS:
        anew = warnings_about(table, spec, problem, dataset.description["read_as"])
        found[dataset.description["warnings_of_reading"] :] = [
            with_whole_remedy(n, given) for n in problem.notices + anew
        ]
    used = {column.name for column in problem.features}
    if former := [name for name in target_names(uploaded) if name in used]:
        message = f"The upload's target {quoted(former[0])} is a feature here. If it should not be, exclude it."
        found.append(Notice(code="target_as_feature", message=message))
    notices += [notice.about(f"Dataset {quoted(spec.name)}") for notice in found]
    return _PosedEntry(spec, dataset.serial, table, problem, given)


def _resolve_methods(
    given: ExperimentSpec, posed: list[_PosedEntry], faults: _Faults, notices: list[Notice]
) -> list[ResolvedMethod]:
    tasks = list(dict.fromkeys(item.problem.task for item in posed))
    metrics = [name for item in posed for name in item.spec.metrics or ()]
    features = min(len(item.problem.features) for item in posed)
    if given.methods == "standard":
        written, found = standard_methods([item.problem for item in posed], metrics)
        notices += found
    else:
        written = given.methods or default_methods(features, tasks, probabilities=needs_probabilities(metrics))
    methods: list[ResolvedMethod] = []
    for index, each in enumerate(written):
        with faults.at("methods", index):
            method, found = resolve_method(each, tasks, given.seed, features)
            if method.name in [other.name for other in methods]:
                raise Invalid.at("name", f"Two methods are called {quoted(method.name)}. Give each its own name.")
            methods.append(method)
            notices += [notice.about(f"Method {quoted(method.name)}") for notice in found]
    return methods


def _stored_spec(given: ExperimentSpec, posed: list[_PosedEntry], methods: list[ResolvedMethod]) -> dict[str, Any]:
    """It can be submitted again as it is. What all datasets share stands once, at the top."""
    spec = given.model_dump(exclude={"datasets", "methods", "webhook"})
    entries = []
    for item in posed:
        entry = item.spec.model_dump(exclude=set(_PER_DATASET)) | item.spec.model_dump(
            include=set(_PER_DATASET), exclude_none=True
        )
        entries.append(entry)
    for field in _PER_DATASET:
        spec[field] = entries[0][field] if all(entry[field] == entries[0][field] for entry in entries) else None
        for entry in entries if spec[field] is not None else ():
            del entry[field]
    return {"name": given.name, "datasets": entries, "methods": [method.model_dump() for method in methods], **spec}
