"""The parts of a stored experiment that never change, loaded as they are needed."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite

from doubleloop.data.table import Table
from doubleloop.errors import Conflict, NotFound, quoted
from doubleloop.resampling.checks import holds_one_class, too_many_of_one_class
from doubleloop.resampling.plan import SplitFacts
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import inner_folds
from doubleloop.services.context import Recent, Service
from doubleloop.services.experiments.spec import DatasetEntry, ExperimentSpec
from doubleloop.stages.cells import CellOrder
from doubleloop.store.database import Database
from doubleloop.store.models import Dataset, Experiment, InnerFolds, Plan
from doubleloop.store.tables import open_table
from doubleloop.tasks import TASKS
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.spec import Method

_GONE = "The experiment was deleted."


class Entry:
    """One dataset of an experiment, with its splits."""

    def __init__(self, database: Database, experiment: int, index: int, spec: ExperimentSpec) -> None:
        self._database, self._experiment, self._whole = database, experiment, spec
        self.index = index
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
            if plan := session.get(Plan, (self._experiment, self.index)):
                return plan
        raise NotFound(_GONE)

    @cached_property
    def dataset(self) -> Dataset:
        serial = self._plan.dataset
        with self._database.read() as session:
            if dataset := session.get(Dataset, serial):
                return dataset
        raise NotFound(_GONE)

    @cached_property
    def table(self) -> Table:
        return open_table(self._database, self.dataset)

    @cached_property
    def problem(self) -> Problem:
        problem = pose(self.table, self.spec)
        # Cells hold positions and codes. Under other rules for labels or rows, they would be named wrongly.
        if problem.fingerprint() != self._plan.fingerprint:
            raise Conflict(
                f"The dataset {quoted(self.name)} no longer reads as it did for this experiment. Use the release that "
                "ran it, or restore the database, and please report this."
            )
        return problem

    @property
    def origin_count(self) -> int | None:
        return len(self.problem.origins.levels) if self.problem.origins else None

    @property
    def positive(self) -> str | None:
        return self.spec.positive if self.task.has_one_class_a_row else None

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        rows = self.problem.rows
        return {column.name: self.table.coded(column).take(rows).levels for column in self.problem.categorical}

    @cached_property
    def problem_key(self) -> str:
        """Equal for entries that pose the same problem, whatever they are called."""
        parts = [self.dataset.content_hash, self._plan.fingerprint]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    @cached_property
    def splits(self) -> Splits:
        return Splits.from_bytes(self._plan.splits)

    @cached_property
    def facts(self) -> list[SplitFacts]:
        return [SplitFacts(*row) for row in self._plan.facts]

    @cached_property
    def has_one_class_tests(self) -> bool:
        alike = sum(holds_one_class(self.problem, self.splits[facts.split][1]) for facts in self.facts)
        return too_many_of_one_class(len(self.facts), alike)

    @cached_property
    def orders(self) -> list[CellOrder]:
        return [CellOrder(method, self.task, self._whole.seed, self.facts) for method in self._whole.methods or ()]

    def folds(self, split: int) -> Splits:
        """As positions within the split's training rows."""
        return self._folds.get(split, lambda: self._stored_folds(split))

    def _stored_folds(self, split: int) -> Splits:
        key = {"experiment": self._experiment, "entry": self.index, "split": split}
        with self._database.read() as session:
            if stored := session.get(InnerFolds, key):
                return Splits.from_bytes(stored.folds)
        # A large plan is built by whoever needs it first. Two that race build the same folds.
        folds = inner_folds(self.problem.subset(self.splits[split][0]), self.inner, self._whole.seed, split, self.table)
        insert = sqlite.insert if self._database.file else postgresql.insert
        with self._database.write() as session:
            alive = select(Experiment.serial).where(Experiment.serial == self._experiment)
            if session.scalar(alive.with_for_update(read=True, key_share=True)) is None:
                raise NotFound(_GONE)
            session.execute(insert(InnerFolds).on_conflict_do_nothing(), {**key, "folds": folds.to_bytes()})
        return folds


@dataclass(frozen=True)
class Definition:
    serial: int
    spec: ExperimentSpec
    spec_json: dict[str, Any]
    entries: list[Entry]
    is_final_model: bool

    @property
    def methods(self) -> list[Method]:
        return self.spec.methods or []


def load(service: Service, serial: int) -> Definition:
    def read() -> Definition:
        with service.database.read() as session:
            found = session.execute(select(Experiment.spec, Experiment.parent).filter_by(serial=serial)).first()
        if found is None:
            raise NotFound(_GONE)
        stored, parent = found
        spec = ExperimentSpec.model_validate(stored)
        entries = [Entry(service.database, serial, index, spec) for index in range(len(spec.datasets))]
        return Definition(serial, spec, stored, entries, parent is not None)

    return service.experiments.get(serial, read)
