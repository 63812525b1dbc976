"""The rows, origins and classes on each side of every split and fold."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NotRequired

import numpy as np
import pyarrow as pa
from pydantic import Field
from typing_extensions import TypedDict

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Ints
from doubleloop.experiment.entry import Entry
from doubleloop.rendering.batches import Batch, repeated
from doubleloop.resampling.base import Periods
from doubleloop.resampling.spec import load
from doubleloop.resampling.splits import SplitFacts
from doubleloop.results.base import ResultTable
from doubleloop.results.options import Options
from doubleloop.results.predictions.table import sample_id_column
from doubleloop.results.rows import Key, Rows, resume_at
from doubleloop.results.view import View

_ROW_NUMBERS_A_PAGE = 2_000_000
_ROWS_A_PIECE = 1000


class SplitRow(TypedDict):
    """The rows on each side of one outer split, or of one of its folds."""

    dataset: str
    split: int
    fold: int | None
    # The numbers of the training rows, in the order of fitting.
    train: list[int]
    # The numbers of the test rows.
    test: list[int]
    # The test rows' share of both.
    test_fraction: float
    # The origins of the training rows.
    train_origins: list[str] | None
    # The origins of the test rows.
    test_origins: list[str] | None
    # The training rows of each class.
    train_classes: dict[str, int] | None
    # The test rows of each class.
    test_classes: dict[str, int] | None
    # Splits in time: the first and the last time of the training rows.
    train_period: NotRequired[list[str]]
    # Splits in time: those of the test rows.
    test_period: NotRequired[list[str]]
    # Splits in time: the earlier rows of tested origins, which are not trained on.
    left_out: NotRequired[int]


class SplitMemberRow(TypedDict):
    """One row's side in one outer split, or in one of its folds."""

    dataset: str
    split: int
    fold: int | None
    row: int
    sample_id: str | None
    # The row's side.
    role: Literal["train", "test"]


class SplitOptions(Options):
    """The options of the table of splits."""

    inner: bool = Field(True, title="Inner folds too", description="Whether to list the inner folds too.")


@dataclass(frozen=True)
class _Division:
    """An outer split, or one of its folds."""

    entry: Entry
    split: int
    fold: int | None
    train: Ints
    test: Ints
    period: Periods | None

    @property
    def key(self) -> Key:
        return self.entry.index, self.split, 0 if self.fold is None else self.fold + 1


def _divisions(view: View, after: Key, *, inner: bool) -> Iterator[_Division]:
    for entry in view.entries:
        if (entry.index,) < after[:1]:
            continue
        periods = entry.resampling.periods(entry.problem, entry.table)
        for facts in entry.facts:
            if (entry.index, facts.split) < after[:2] or facts.split not in view.splits:
                continue
            stop_if_abandoned()
            train, test = entry.splits[facts.split]
            yield _Division(entry, facts.split, None, train, test, periods[facts.split] if periods else None)
            if inner and facts.folds:
                yield from _folds(entry, facts, after)


def _folds(entry: Entry, facts: SplitFacts, after: Key) -> Iterator[_Division]:
    train, _ = entry.splits[facts.split]
    periods = load(entry.inner).periods(entry.problem.subset(train), entry.table)
    for fold in range(facts.folds):
        if (entry.index, facts.split, fold + 1) >= after[:3]:
            fit, validation = entry.folds(facts.split)[fold]
            yield _Division(entry, facts.split, fold, train[fit], train[validation], periods[fold] if periods else None)


def _splits(view: View, options: SplitOptions) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, SplitRow]]:
        return ((division.key, _row(division)) for division in _divisions(view, after, inner=options.inner))

    most_rows = max(entry.table.rows for entry in view.entries)
    long = partial(_long_splits, view, options)
    return Rows(SplitRow, keyed, long=long, most_per_page=max(_ROW_NUMBERS_A_PAGE // most_rows, 1))


def _long_splits(view: View, options: SplitOptions) -> Rows:
    """A row for each member of each split or fold, with the training rows first and in fitting order."""

    def keyed(after: Key) -> Iterator[tuple[Key, SplitMemberRow]]:
        for division in _divisions(view, after, inner=options.inner):
            if division.key < after[:3]:
                continue
            members = _members(division)
            for start in range(resume_at(after, division.key), len(members), _ROWS_A_PIECE):
                rows = enumerate(members.slice(start, _ROWS_A_PIECE).to_pylist(), start)
                yield from (((*division.key, index), row) for index, row in rows)

    return Rows(SplitMemberRow, keyed, batches=lambda: map(_members, _divisions(view, (), inner=options.inner)))


def _members(division: _Division) -> Batch:
    entry = division.entry
    rows = division.entry.problem.rows[np.concatenate([division.train, division.test])]
    columns = {
        "dataset": repeated(entry.name, len(rows)),
        "split": repeated(division.split, len(rows), "int64"),
        "fold": repeated(division.fold, len(rows), "int64"),
        "row": pa.array(rows, pa.int64()),
        "sample_id": sample_id_column(entry, rows),
        "role": pa.concat_arrays([repeated("train", len(division.train)), repeated("test", len(division.test))]),
    }
    return pa.record_batch(columns)


def _row(division: _Division) -> SplitRow:
    problem = division.entry.problem
    train = division.train
    test = division.test

    def classes(positions: Ints) -> dict[str, int] | None:
        return dict(zip(problem.classes, problem.class_counts(positions).tolist(), strict=True)) or None

    row: SplitRow = {
        "dataset": division.entry.name,
        "split": division.split,
        "fold": division.fold,
        "train": problem.rows[train].tolist(),
        "test": problem.rows[test].tolist(),
        "test_fraction": len(test) / (len(train) + len(test)),
        "train_origins": problem.origin_names(train) or None,
        "test_origins": problem.origin_names(test) or None,
        "train_classes": classes(train),
        "test_classes": classes(test),
    }
    if period := division.period:
        row["train_period"] = period.train
        row["test_period"] = period.test
        row["left_out"] = period.left_out
    return row


SPLITS = ResultTable(
    id="splits",
    shows_rows=True,
    title="The rows of each split and fold",
    description=(
        "The rows, origins and class counts on each side of each split and fold. With `layout=long`, an item a row."
    ),
    row_types=(SplitRow, SplitMemberRow),
    options=SplitOptions,
    build=_splits,
)
