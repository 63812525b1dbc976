"""Turn a spec as written into one with every default filled in, with its splits made and checked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from doubleloop.data.warnings import with_whole_remedy
from doubleloop.errors import Fault, Invalid, Path, quoted, within
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.experiment.write_up import WriteUp
from doubleloop.methods.columns import as_seen_by, check_columns, predictors_of
from doubleloop.methods.defaults import default_methods, needs_probabilities
from doubleloop.methods.gains import NO_METHOD_ALONE, adding_methods, gain_pairs
from doubleloop.methods.keeping import on_kept_alone, with_shared_keep
from doubleloop.methods.members import resolve_members
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.methods.standard import standard_methods
from doubleloop.methods.strata import check_strata
from doubleloop.methods.suitability import check_method, check_tunable_on_single_rows
from doubleloop.methods.thresholds import check_shared_threshold, with_shared_threshold
from doubleloop.resampling.plan import InnerPlan, OuterPlan, plan_inner, plan_outer
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.services.context import Service
from doubleloop.services.experiments import webhooks, write_up
from doubleloop.services.experiments.auto import spelled_out
from doubleloop.services.experiments.plans import PlannedEntry
from doubleloop.services.experiments.posing import PosedEntry, pose_entry
from doubleloop.spec.base import Notice
from doubleloop.stages import OF_EXPERIMENT
from doubleloop.stages.track import Track, tracks_of
from doubleloop.tasks.scoring import check_metrics

_PER_DATASET = ("outer", "inner", "metrics")


@dataclass(frozen=True)
class Resolved:
    """An experiment that has passed every check: the spec to store, its splits, its tracks and its warnings."""

    spec: dict[str, Any]
    entries: list[PlannedEntry]
    # By entry and method.
    tracks: dict[tuple[int, int], Track]
    notices: list[Notice]
    posed: list[PosedEntry]

    @property
    def dataset_names(self) -> list[str]:
        """The names under which its datasets were uploaded."""
        return [entry.dataset.name or "" for entry in self.posed]

    @property
    def cells(self) -> int:
        """Of all tracks and stages."""
        return sum(stage(track).cells for track in self.tracks.values() for stage in OF_EXPERIMENT)


class _Faults:
    """Collects refusals and goes on, so that one answer names every bad field."""

    def __init__(self) -> None:
        self._faults: list[Fault] = []

    @contextmanager
    def at(self, *prefix: str | int, about: str | None = None) -> Iterator[None]:
        """Collects a refusal from within the block, under this path and with the name of the dataset it is about."""
        try:
            with within(*prefix):
                yield
        except Invalid as error:
            subject = f"Dataset {quoted(about)}: " if about else ""
            self._faults += [Fault(fault.path, subject + fault.detail) for fault in error.faults]

    def raise_any(self) -> None:
        if self._faults:
            raise Invalid(*self._faults)


def resolve_experiment(service: Service, given: ExperimentSpec, *, preview: bool = False) -> Resolved:
    """The checked experiment, or Invalid with every bad field. A `preview` has only some splits, and cannot be run."""
    of_auto: list[Notice] = []
    is_preset = isinstance(given.methods, str)
    if given.methods == "auto":
        given, of_auto = spelled_out(service, given)
    resolver = _Resolver(given, preview=preview)
    if given.budget_seconds:
        with resolver.faults.at():
            raise Invalid.at("budget_seconds", 'Only "methods": "auto" can keep a budget. Use that, or leave it out.')
    if given.webhook:
        with resolver.faults.at():
            webhooks.check_url(service.settings, given.webhook.url)
    posed = resolver.posed_entries(service)
    if len(posed) == len(given.datasets):
        with resolver.faults.at():
            write_up.check(given, [(entry.table, entry.problem) for entry in posed])
    if given.threshold:
        with resolver.faults.at():
            check_shared_threshold(given.threshold, [entry.problem for entry in posed])
        resolver.faults.raise_any()
    if given.keep:
        resolver.check_shared_keep(posed)
    methods = resolver.methods(posed, is_preset=is_preset) if posed else []
    resolver.faults.raise_any()
    planned = [plan for index, entry in enumerate(posed) if (plan := resolver.planned(index, entry, methods))]
    resolver.faults.raise_any()

    tracks = {
        (index, position): track
        for index, (entry, plan) in enumerate(zip(posed, planned, strict=True))
        for position, track in enumerate(
            tracks_of(methods, plan.problem.task, entry.spec.metrics or (), given.seed, plan.facts)
        )
    }
    notices = list(dict.fromkeys(of_auto + resolver.notices))
    resolved = Resolved(_stored_spec(given, posed, methods), planned, tracks, notices, posed)
    limit = service.settings.max_experiment_cells
    if resolved.cells > limit:
        raise Invalid.at(
            "methods",
            f"There are {resolved.cells:,} cells, and the limit is {limit:,}. Use fewer candidates or splits.",
        )
    return resolved


class _Resolver:
    """The steps of resolving one spec, with the faults and the warnings that they gather."""

    def __init__(self, given: ExperimentSpec, *, preview: bool) -> None:
        self._given = given
        self._preview = preview
        self.faults = _Faults()
        self.notices: list[Notice] = []

    def posed_entries(self, service: Service) -> list[PosedEntry]:
        """Each dataset that can be posed, with its metrics."""
        posed: list[PosedEntry] = []
        for index, asked in enumerate(self._given.datasets):
            with self.faults.at("datasets", index):
                entry = pose_entry(service, asked, self._given)
                if entry.spec.name in [other.spec.name for other in posed]:
                    raise Invalid.at(
                        "name", f"Two datasets are called {quoted(entry.spec.name)}. Give each its own name."
                    )
                posed.append(entry)
                self._warn_of(entry, entry.notices)
                entry.spec.metrics = asked.metrics or self._given.metrics or [entry.problem.task.default_metric]
            if len(posed) == index + 1:
                with self.faults.at(*self._path_above(index, "metrics"), "metrics"):
                    check_metrics(entry.spec.metrics or (), entry.problem)
        return posed

    def check_shared_keep(self, posed: list[PosedEntry]) -> None:
        """Raises Invalid unless every dataset has the experiment's kept columns, and others beside them."""
        keeping = Method(estimator="dummy", keep=self._given.keep)
        for entry in posed:
            with self.faults.at(about=entry.spec.name):
                check_columns(keeping, entry.problem, entry.table, entry.spec)
                if not adding_methods([keeping], entry.problem):
                    raise Invalid.at("keep", "Every feature is kept, so none is left to add. Keep fewer.")
        self.faults.raise_any()

    def methods(self, posed: list[PosedEntry], *, is_preset: bool) -> list[ResolvedMethod]:
        """The methods, as they were written or from a preset, with every default filled in."""
        tasks = list(dict.fromkeys(entry.problem.task for entry in posed))
        metrics = [name for entry in posed for name in entry.spec.metrics or ()]
        features = min(len(entry.problem.features) for entry in posed)
        if isinstance(self._given.methods, str):
            written, notices = standard_methods([entry.problem for entry in posed], metrics)
            self.notices += notices
        else:
            written = self._given.methods or default_methods(
                features, tasks, probabilities=needs_probabilities(metrics)
            )
        written = [with_shared_keep(each, self._given.keep) for each in written]
        methods: list[ResolvedMethod] = []
        for index, each in enumerate(written):
            with self.faults.at("methods", index):
                methods.append(self._resolved(each, posed, methods))
        if len(methods) < len(written):
            return methods
        for each in on_kept_alone(written, tasks, only_first=is_preset) if self._given.keep else ():
            with self.faults.at("keep"):
                methods.append(self._resolved(each, posed, methods))
        self._fill_in_members(methods, has_classes=any(entry.problem.classes for entry in posed))
        return methods

    def _resolved(self, given: Method, posed: list[PosedEntry], earlier: list[ResolvedMethod]) -> ResolvedMethod:
        problems = [entry.problem for entry in posed]
        tasks = list(dict.fromkeys(problem.task for problem in problems))
        features = min(len(predictors_of(given, each) if given.features else each.features) for each in problems)
        method, notices = resolve_method(
            with_shared_threshold(given, self._given.threshold), tasks, self._given.seed, features
        )
        if method.name in [other.name for other in earlier]:
            raise Invalid.at("name", f"Two methods are called {quoted(method.name)}. Give each its own name.")
        self.notices += [notice.about(f"Method {quoted(method.name)}") for notice in notices]
        return method

    def _fill_in_members(self, methods: list[ResolvedMethod], *, has_classes: bool) -> None:
        for index, method in enumerate(methods):
            with self.faults.at("methods", index):
                method.members, notices = resolve_members(method, methods, has_classes=has_classes)
                self.notices += [notice.about(f"Method {quoted(method.name)}") for notice in notices]

    def planned(self, index: int, entry: PosedEntry, methods: list[ResolvedMethod]) -> PlannedEntry | None:
        """A dataset's splits and folds, after checking each method against them. None if they cannot be made."""
        given = self._given
        asked = given.datasets[index]
        outer = None
        planned = None
        with self.faults.at(*self._path_above(index, "outer"), "outer", about=entry.spec.name):
            outer = plan_outer(
                entry.problem, asked.outer or given.outer, given.seed, entry.table, preview=self._preview
            )
        if outer is None:
            return None
        with self.faults.at(*self._path_above(index, "inner"), about=entry.spec.name):
            inner = self._inner_plan(entry, outer, asked.inner or given.inner, methods)
            entry.spec.outer = outer.spec
            entry.spec.inner = inner.spec
            planned = PlannedEntry(entry.dataset.serial, entry.problem, outer, inner)
            self._warn_of(
                entry, [with_whole_remedy(each, entry.upload_fields) for each in outer.notices + inner.notices]
            )
        for position, method in enumerate(methods):
            with self.faults.at("methods", position, about=entry.spec.name):
                check_columns(method, entry.problem, entry.table, entry.spec)
                self._warn_of(
                    entry, check_strata(method, entry.problem, entry.table, entry.spec, entry.spec.metrics or [])
                )
                seen = as_seen_by(method, entry.problem, entry.table)
                is_member = any(method.name in (other.members or ()) for other in methods)
                self._warn_of(entry, check_method(method, entry.spec.metrics or (), seen, outer, is_member=is_member))
        if adding_methods(methods, entry.problem) and not gain_pairs(methods, entry.problem):
            self._warn_of(entry, [Notice(code="no_method_alone", message=NO_METHOD_ALONE)])
        return planned

    def _inner_plan(
        self, entry: PosedEntry, outer: OuterPlan, asked: SplitSpec | None, methods: list[ResolvedMethod]
    ) -> InnerPlan:
        is_tuned = any(method.needs_inner_loop for method in methods)
        inner = plan_inner(entry.problem, outer, asked, self._given.seed, entry.table, tuned=is_tuned)
        if is_tuned and load(inner.spec).tests_single_rows:
            check_tunable_on_single_rows((entry.spec.metrics or [])[0], entry.problem)
        if min(inner.fold_counts) < 2 and any(method.select != "best" for method in methods):
            raise Invalid.at("inner", 'One fold gives no standard error. Use more, or set select to "best".')
        return inner

    def _path_above(self, index: int, field: str) -> Path:
        """Where a dataset's field was written: in its own entry, or else at the top of the spec."""
        return () if getattr(self._given.datasets[index], field) is None else ("datasets", index)

    def _warn_of(self, entry: PosedEntry, notices: Iterable[Notice]) -> None:
        self.notices += [notice.about(f"Dataset {quoted(entry.spec.name)}") for notice in notices]


def _stored_spec(given: ExperimentSpec, posed: list[PosedEntry], methods: list[ResolvedMethod]) -> dict[str, Any]:
    """The spec to store, which can be submitted again as it is. What all datasets share stands once, at the top."""
    spec = given.model_dump(
        exclude={"datasets", "methods", "webhook", "budget_seconds", "threshold", "keep", *WriteUp.model_fields}
    )
    spec |= given.stored()
    entries = [
        entry.spec.model_dump(exclude=set(_PER_DATASET))
        | entry.spec.model_dump(include=set(_PER_DATASET), exclude_none=True)
        for entry in posed
    ]
    for field in _PER_DATASET:
        is_shared = all(entry[field] == entries[0][field] for entry in entries)
        spec[field] = entries[0][field] if is_shared else None
        if is_shared:
            for entry in entries:
                del entry[field]
    return {"name": given.name, "datasets": entries, "methods": [method.model_dump() for method in methods], **spec}
