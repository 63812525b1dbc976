"""The rows, origins and classes on each side of every split and fold."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Ints
from doubleloop.reports.batches import Batch, repeated
from doubleloop.reports.rows import SplitMemberRow, SplitRow
from doubleloop.resampling.base import Periods
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.predictions import sample_id_column
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View

_ROW_NUMBERS_A_PAGE = 2_000_000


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
    for entry in (entry for entry in view.entries if (entry.index,) >= after[:1]):
        periods = load(entry.outer).periods(entry.problem, entry.table)
        within = load(entry.inner)
        for facts in entry.facts:
            split = facts.split
            folds = facts.folds if inner else 0
            if (entry.index, split) < after[:2] or view.filters.split not in (None, split):
                continue
            stop_if_abandoned()
            train, test = entry.splits[split]
            yield _Division(entry, split, None, train, test, periods[split] if periods else None)
            of_folds = within.periods(entry.problem.subset(train), entry.table) if folds else []
            for fold in (fold for fold in range(folds) if (entry.index, split, fold + 1) >= after[:3]):
                fit, validation = entry.folds(split)[fold]
                yield _Division(entry, split, fold, train[fit], train[validation], of_folds[fold] if of_folds else None)


def splits(view: View, *, inner: bool) -> ResultTable:
    """The table of outer splits, each followed by its folds if `inner`."""

    def items(after: Key) -> Iterator[tuple[Key, SplitRow]]:
        return ((division.key, _row(division)) for division in _divisions(view, after, inner=inner))

    rows = max(entry.dataset.rows for entry in view.entries)
    return ResultTable(SplitRow, items, most_per_page=max(_ROW_NUMBERS_A_PAGE // rows, 1))


def long_splits(view: View, *, inner: bool) -> ResultTable:
    """The same with an item for each row of each split or fold, the training rows first and in fitting order."""

    def items(after: Key) -> Iterator[tuple[Key, SplitMemberRow]]:
        for division in (each for each in _divisions(view, after, inner=inner) if each.key >= after[:3]):
            members = _members(division)
            first = after[3] if len(after) > 3 and after[:3] == division.key else 0
            for start in range(first, len(members), 1000):
                rows = enumerate(members.slice(start, 1000).to_pylist(), start)
                yield from (((*division.key, index), row) for index, row in rows)

    return ResultTable(SplitMemberRow, items, batches=lambda: map(_members, _divisions(view, (), inner=inner)))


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
