"""What the stages read from the database about one track, and the rounds that they store."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.data.values.missing import MissingCodes
from doubleloop.prediction.findings import Validation
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models.fitted import validation_of
from doubleloop.stages.batches import Outcome
from doubleloop.store.database import Database
from doubleloop.store.models import InnerCell, OuterCell, OutOfFoldCell, ProposedRound
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import Round
from doubleloop.tuning.selection import InnerScores


def _of_a_split(query: Any) -> Any:
    """The query for the cells of one track's split, which is given as `TrackRecords._place` gives it."""
    return query.filter_by(**{name: bindparam(name) for name in ("job", "entry", "method", "split")})


_INNER_SCORES = _of_a_split(select(InnerCell.candidate, InnerCell.fold, InnerCell.value, InnerCell.failed)).where(
    InnerCell.candidate >= bindparam("start"), InnerCell.candidate < bindparam("stop")
)
_OUTER_CELL = _of_a_split(
    select(OuterCell.error, OuterCell.output, OuterCell.terms, OuterCell.inner_score, OuterCell.params)
)
_OUT_OF_FOLD = _of_a_split(select(OutOfFoldCell.error, OutOfFoldCell.output)).order_by(OutOfFoldCell.fold)


def stored_rounds(session: Session, entry: Entry, method: int, split: int) -> list[Round]:
    """The rounds that an adaptive tuner has proposed for a split so far."""
    query = select(ProposedRound).filter_by(job=entry.job, entry=entry.index, method=method, split=split)
    return [
        Round(row.candidates, row.resource, row.share) for row in session.scalars(query.order_by(ProposedRound.round))
    ]


@dataclass(frozen=True)
class TrackRecords:
    """The `Records` of `stages/base.py`, for a worker that holds a unit of the track."""

    database: Database
    entry: Entry
    method: int
    # A transaction in which the unit is still held. So nothing is stored from before a restart.
    holding: Callable[[], AbstractContextManager[Session]]

    @property
    def problem(self) -> Problem:
        """The dataset's rows and targets."""
        return self.entry.problem

    def sides(self, split: int) -> tuple[Ints, Ints]:
        """The training and the test positions of a split."""
        return self.entry.splits[split]

    def folds(self, split: int) -> Splits:
        """A split's inner folds."""
        return self.entry.folds(split)

    def inner_scores(self, split: int, candidates: range, folds: int) -> InnerScores:
        """The candidates' scores on each fold. A cell is missing only if the job was deleted or started over."""
        wanted = self._place(split) | {"start": candidates.start, "stop": candidates.stop}
        values = np.full((len(candidates), folds), np.nan)
        failed = np.ones(values.shape, bool)
        for candidate, fold, value, has_failed in self.database.rows(_INNER_SCORES, wanted):
            values[candidate - candidates.start, fold] = value
            failed[candidate - candidates.start, fold] = has_failed
        return InnerScores(self.entry.metrics[0], values, failed, candidates.start)

    def rounds(self, split: int) -> list[Round]:
        """The rounds that are stored for a split."""
        with self.database.read() as session:
            return stored_rounds(session, self.entry, self.method, split)

    def store_round(self, split: int, number: int, proposed: Round) -> Round:
        """Gives the stored round, which is another worker's if that one was first."""
        with self.holding() as session:
            stored = stored_rounds(session, self.entry, self.method, split)
            if number < len(stored):
                return stored[number]
            session.add(ProposedRound(**self._place(split), round=number, **vars(proposed)))
        return proposed

    def of_method(self, position: int) -> "TrackRecords":
        """The records of another method on the same dataset."""
        return replace(self, entry=self.entry.seen_by(position), method=position)

    def outer_outcome(self, split: int) -> Outcome:
        """A split's finished outer cell. It is missing only if the job was deleted or started over."""
        cell = next(iter(self.database.rows(_OUTER_CELL, self._place(split))), None)
        if cell is None:
            return Outcome(error="The job was deleted or started over, so this will never be committed.")
        columns = {"inner_score": cell.inner_score, "params": cell.params}
        return Outcome(error=cell.error, output=cell.output, terms=cell.terms, columns=columns)

    def out_of_fold(self, split: int) -> list[Outcome]:
        """A split's finished out-of-fold cells, in the order of the folds."""
        cells = self.database.rows(_OUT_OF_FOLD, self._place(split))
        return [Outcome(error=error, output=output) for error, output in cells]

    def missing_codes(self) -> dict[str, list[str]]:
        """What stands for a missing value in each feature."""
        codes = MissingCodes.of_reading(self.entry.dataset.description["read_as"])
        return {column.name: [*codes.defaults, *codes.of(column.name)] for column in self.problem.features}

    def loops(self) -> tuple[SplitSpec, SplitSpec, Table]:
        """The outer and the inner loop, and a table in memory with only the columns that they split by."""
        entry = self.entry
        names = {entry.outer.column, entry.inner.column}
        return (
            entry.outer,
            entry.inner,
            entry.table.detached([each for each in entry.table.columns if each.name in names]),
        )

    def validation(self, dataset: str) -> Validation:
        """What a trainer needs to score this track's final model on the dataset with this id. Raises NotFound."""
        return validation_of(self.database, self.entry, self.method, dataset)

    def _place(self, split: int) -> dict[str, int]:
        return {"job": self.entry.job, "entry": self.entry.index, "method": self.method, "split": split}
