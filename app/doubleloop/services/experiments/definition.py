"""The parts of a stored job that never change, loaded as they are needed."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy import select

from doubleloop.data.table import Table
from doubleloop.errors import Conflict, NotFound, quoted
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
from doubleloop.store.models import Dataset, Experiment, FinalModel, InnerFolds, Plan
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
        self._database, self._seed, self._methods = database, spec.seed, methods
        self.job, self.index = job, index
        self.spec: DatasetEntry = spec.datasets[index]
        self.name = self.spec.name or ""
        assert self.spec.task is not None
        self.task = TASKS[self.spec.task]
        self.metrics = self.spec.metrics or spec.metrics or []
        self.outer, self.inner = (
            self.spec.outer or spec.outer or SplitSpec(),
            self.spec.inner or spec.inner or SplitSpec(),
        )
        self._folds = Recent(64)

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
    def problem_key(self) -> str:
        """Equal for entries that pose the same problem, whatever they are called."""
        parts = [self.dataset.content_hash, self._plan.fingerprint]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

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
    """A job's resolved spec. A final model has that of its experiment, but splits of its own for its one entry."""

    serial: int
    entries: list[Entry]
    methods: list[ResolvedMethod]
    seed: int
    reuse: bool
    shortcuts: bool
    _stages: dict[tuple[int, int, str], Stage] = field(default_factory=dict)

    def stage(self, entry: int, method: int, name: str) -> Stage:
        """One stage of one track."""
        if (key := (entry, method, name)) not in self._stages:
            self._stages[key] = STAGES[name](self.entries[entry].tracks[method])
        return self._stages[key]


def load(service: Service, serial: int) -> Definition:
    """The definition of a job, from the cache if it is there."""

    def read() -> Definition:
        with service.database.read() as session:
            parent = session.scalar(select(FinalModel.parent).filter_by(serial=serial))
            stored = session.scalar(select(Experiment.spec).filter_by(serial=parent or serial))
        if stored is None:
            raise NotFound(_GONE)
        spec = ExperimentSpec.model_validate(stored | {"methods": None})
        methods = [ResolvedMethod.model_validate(method) for method in stored["methods"]]
        entries = [Entry(service.database, serial, index, spec, methods) for index in range(len(spec.datasets))]
        return Definition(serial, entries, methods, spec.seed, spec.reuse, spec.shortcuts)

    return service.experiments.get(serial, read)
