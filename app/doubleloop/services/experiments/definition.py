"""The parts of a stored job that never change, loaded as they are needed."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sqlalchemy import bindparam, select
from typing_extensions import override

from doubleloop.data.deriving.history import DerivedFrom
from doubleloop.data.table import Table
from doubleloop.errors import Conflict, NotFound, quoted
from doubleloop.experiment import entry as base
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.services.context import Recent, Service
from doubleloop.spec.base import Notice
from doubleloop.stages import STAGES
from doubleloop.stages.base import Stage
from doubleloop.store.database import Database
from doubleloop.store.models import DEFAULT_PROJECT, Analysis, Dataset, Evaluation, InnerFolds, Job, Plan
from doubleloop.store.tables import open_table
from doubleloop.tasks.aggregation import aggregated
from doubleloop.tasks.blocks import with_blocks
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem

_GONE = "The experiment was deleted."
_FOLDS = select(InnerFolds.folds).filter_by(job=bindparam("job"), entry=bindparam("entry"), split=bindparam("split"))


class Entry(base.Entry):
    """One dataset of a stored job, whose table and splits come from the database."""

    def __init__(
        self, database: Database, job: int, index: int, spec: ExperimentSpec, methods: list[ResolvedMethod]
    ) -> None:
        given = spec.datasets[index]
        shared = {name: getattr(given, name) or getattr(spec, name) for name in ("metrics", "outer", "inner")}
        super().__init__(index, given.model_copy(update=shared), methods, spec.seed)
        self.job = job
        self._database = database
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

    @property
    @override
    def content_hash(self) -> str:
        return self.dataset.content_hash

    @property
    @override
    def reading_warnings(self) -> list[Notice]:
        return [Notice(**warning) for warning in self.dataset.description["warnings"]]

    @property
    @override
    def derived_from(self) -> DerivedFrom | None:
        stored = self.dataset.description.get("derived_from")
        return DerivedFrom.model_validate(stored) if stored else None

    @override
    def _load_table(self) -> Table:
        return open_table(self._database, self.dataset)

    @override
    def _load_problem(self) -> Problem:
        problem = aggregated(pose(self.table, self.spec), self.spec.aggregate)
        # Cells hold positions and codes. Under other rules for labels or rows, they would be named wrongly.
        if problem.fingerprint() != self._plan.fingerprint:
            raise Conflict(
                f"The dataset {quoted(self.name)} no longer reads as it did for this experiment. Use the release that "
                "ran it, or restore the database, and please report this."
            )
        return with_blocks(problem, self.table, self.spec, self.spec.blocks)

    @override
    def _load_splits(self) -> Splits:
        return Splits.from_bytes(self._plan.splits)

    @override
    def _load_facts(self) -> list[SplitFacts]:
        return [SplitFacts(*row) for row in self._plan.facts]

    @cached_property
    def problem_key(self) -> str:
        """A hash that is equal for entries that pose the same problem in one project, whatever they are called."""
        columns = [column.name for column in self.problem.features]
        parts = [self.content_hash, self._plan.fingerprint, columns, sorted(self.problem.confounds)]
        parts += filter(None, [self.problem.stratum, sorted(self.problem.keep)])
        # A reused cell would tell that another project has the same table. Cells from before projects keep their keys.
        if self.dataset.project != DEFAULT_PROJECT:
            parts.append(f"in the project {self.dataset.project}")
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    @override
    def folds(self, split: int) -> Splits:
        return self._folds.get(split, lambda: self._stored_folds(split))

    def _stored_folds(self, split: int) -> Splits:
        if stored := self._database.rows(_FOLDS, {"job": self.job, "entry": self.index, "split": split}):
            return Splits.from_bytes(stored[0].folds)
        # The folds of a large plan are not stored. Whoever builds them gets the same.
        return super().folds(split)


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
        key = (entry, method, name)
        if key not in self._stages:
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
