"""The parts of a stored job that never change, loaded as they are needed."""

import hashlib
import json
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import select

from doubleloop.data.sample_ids import sample_ids
from doubleloop.data.table import Coded, Table
from doubleloop.errors import Conflict, NotFound, quoted
from doubleloop.methods.columns import as_seen_by
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.checks import holds_one_class, too_many_of_one_class
from doubleloop.resampling.plan import SplitFacts
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import inner_folds
from doubleloop.services.context import Recent, Service
from doubleloop.services.experiments.spec import DatasetEntry, ExperimentSpec
from doubleloop.stages import STAGES
from doubleloop.stages.base import Stage
from doubleloop.stages.track import Track
from doubleloop.store.database import Database
from doubleloop.store.models import Analysis, Dataset, Evaluation, InnerFolds, Job, Plan
from doubleloop.store.tables import open_table
from doubleloop.tasks import TASKS
from doubleloop.tasks.aggregation import aggregated
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem

_GONE = "The experiment was deleted."


class Entry:
    """One dataset of an experiment, with its splits."""

    def __init__(
        self, database: Database, job: int, index: int, spec: ExperimentSpec, methods: list[ResolvedMethod]
    ) -> None:
        self._database = database
        self._seed = spec.seed
        self._methods = methods
        self.job = job
        self.index = index
        self.spec: DatasetEntry = spec.datasets[index]
        self.name = self.spec.name or ""
        assert self.spec.task is not None
        self.task = TASKS[self.spec.task]
        self.metrics = self.spec.metrics or spec.metrics or []
        self.outer = self.spec.outer or spec.outer or SplitSpec()
        self.inner = self.spec.inner or spec.inner or SplitSpec()
        self._folds = Recent(64)
        self._narrowed: dict[int, Entry] = {}

    @cached_property
    def _plan(self) -> Plan:
        with self._database.read() as session:
            if plan := session.get(Plan, (self.job, self.index)):
                return plan
        raise NotFound(_GONE)

    @cached_property
    def dataset(self) -> Dataset:
        """The stored dataset. Raises NotFound if it was deleted."""
        serial = self._plan.dataset
        with self._database.read() as session:
            if dataset := session.get(Dataset, serial):
                return dataset
        raise NotFound(_GONE)

    @cached_property
    def table(self) -> Table:
        """The dataset's typed table."""
        return open_table(self._database, self.dataset)

    @cached_property
    def problem(self) -> Problem:
        """The rows, features and target. Raises Conflict if they differ from those that were planned."""
        problem = aggregated(pose(self.table, self.spec), self.spec.aggregate)
        # Cells hold positions and codes. Under other rules for labels or rows, they would be named wrongly.
        if problem.fingerprint() != self._plan.fingerprint:
            raise Conflict(
                f"The dataset {quoted(self.name)} no longer reads as it did for this experiment. Use the release that "
                "ran it, or restore the database, and please report this."
            )
        return problem

    @cached_property
    def sample_ids(self) -> Coded | None:
        """The lab's identifier of each row of the table, if it has named their column."""
        return None if self.spec.sample_id is None else sample_ids(self.table, self.spec.sample_id)

    @property
    def origin_count(self) -> int | None:
        """The number of origins, or None without an origin column."""
        return len(self.problem.origins.levels) if self.problem.origins else None

    @property
    def positive(self) -> str | None:
        """The positive class, or None where there is none."""
        return self.spec.positive if self.task.has_one_class_a_row else None

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The levels of each categorical feature among the rows in use."""
        rows = self.problem.rows
        return {column.name: self.table.coded(column).take(rows).levels for column in self.problem.categorical}

    @cached_property
    def levels(self) -> list[list[str]]:
        """The levels of each categorical feature in the whole table, as the matrix of features numbers them."""
        return [self.table.coded(column).levels for column in self.problem.categorical]

    @cached_property
    def problem_key(self) -> str:
        """Equal for entries that pose the same problem, whatever they are called."""
        columns = [column.name for column in self.problem.features]
        parts = [self.dataset.content_hash, self._plan.fingerprint, columns, sorted(self.problem.confounds)]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def seen_by(self, method: int) -> "Entry":
        """The same entry with only that method's columns."""
        if method not in self._narrowed:
            problem = as_seen_by(self._methods[method], self.problem, self.table)
            self._narrowed[method] = self if problem is self.problem else self.posing(problem)
        return self._narrowed[method]

    def posing(self, problem: Problem) -> "Entry":
        """The same entry with a problem that differs in its columns."""
        other = copy(self)
        for name in ("categories", "levels", "problem_key"):
            vars(other).pop(name, None)
        other.problem = problem
        return other

    @cached_property
    def splits(self) -> Splits:
        """The stored outer splits."""
        return Splits.from_bytes(self._plan.splits)

    @cached_property
    def facts(self) -> list[SplitFacts]:
        """The stored facts, such as the sizes, of each outer split that is run."""
        return [SplitFacts(*row) for row in self._plan.facts]

    @cached_property
    def has_one_class_tests(self) -> bool:
        """Whether too many of the test sets hold only one class."""
        alike = sum(holds_one_class(self.problem, self.splits[facts.split][1]) for facts in self.facts)
        return too_many_of_one_class(len(self.facts), alike)

    @cached_property
    def tracks(self) -> list[Track]:
        """One for each method."""
        return [Track(method, self.task, self.metrics, self._seed, self.facts) for method in self._methods]

    def folds(self, split: int) -> Splits:
        """As positions within the split's training rows."""
        return self._folds.get(split, lambda: self._stored_folds(split))

    def _stored_folds(self, split: int) -> Splits:
        with self._database.read() as session:
            if stored := session.get(InnerFolds, (self.job, self.index, split)):
                return Splits.from_bytes(stored.folds)
        # The folds of a large plan are not stored. Whoever builds them gets the same.
        return inner_folds(self.problem.subset(self.splits[split][0]), self.inner, self._seed, split, self.table)


@dataclass(frozen=True)
class Definition:
    """A job's resolved spec. An analysis has its experiment's. So has a final model, but with splits of its own."""

    serial: int
    entries: list[Entry]
    methods: list[ResolvedMethod]
    seed: int
    reuse: bool
    shortcuts: bool
    # Of an analysis or an evaluation.
    options: dict[str, Any] = field(default_factory=dict)
    _stages: dict[tuple[int, int, str], Stage] = field(default_factory=dict)

    def stage(self, entry: int, method: int, name: str) -> Stage:
        """One stage of one track."""
        if (key := (entry, method, name)) not in self._stages:
            self._stages[key] = STAGES[name](self.entries[entry].tracks[method], self.options)
        return self._stages[key]


def load(service: Service, serial: int) -> Definition:
    """The definition of a job, from the cache if it is there."""

    def read() -> Definition:
        with service.database.read() as session:
            job = session.execute(select(Job.kind, Job.parent, Job.spec).filter_by(serial=serial)).first()
            stored = job and session.scalar(select(Job.spec).filter_by(serial=job.parent or serial))
        if job is not None and job.kind == Evaluation.KIND:
            return replace(load(service, job.parent), serial=serial, reuse=False, options=job.spec, _stages={})
        if job is None or stored is None:
            raise NotFound(_GONE)
        spec = ExperimentSpec.model_validate(stored | {"methods": None})
        methods = [ResolvedMethod.model_validate(method) for method in stored["methods"]]
        is_analysis = job.kind == Analysis.KIND
        planned_by = job.parent if is_analysis else serial
        entries = [Entry(service.database, planned_by, index, spec, methods) for index in range(len(spec.datasets))]
        options = job.spec if is_analysis else {}
        # An analysis always takes what an earlier one has computed, so that more permutations keep the first ones.
        return Definition(serial, entries, methods, spec.seed, spec.reuse or is_analysis, spec.shortcuts, options)

    return service.experiments.get(serial, read)
