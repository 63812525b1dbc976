"""The rows, origins and classes on each side of every split and fold."""

from collections.abc import Iterator

from doubleloop.arrays import Ints
from doubleloop.reports.rows import SplitRow
from doubleloop.resampling.base import Periods
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.view import Key, ResultTable, View

_ROW_NUMBERS_A_PAGE = 2_000_000


def splits(view: View, *, inner: bool) -> ResultTable:
    """The table of outer splits, each followed by its folds if `inner`."""

    def items(after: Key) -> Iterator[tuple[Key, SplitRow]]:
        for entry in view.entries:
            if (entry.index,) < after[:1]:
                continue
            periods, within = load(entry.outer).periods(entry.problem, entry.table), load(entry.inner)
            for facts in entry.facts:
                key = (entry.index, facts.split)
                if key < after[:2] or view.filters.split not in (None, facts.split):
                    continue
                train, test = entry.splits[facts.split]
                yield (*key, 0), _dated(_row(entry, facts.split, None, train, test), periods, facts.split)
                folds = facts.folds if inner else 0
                of_folds = within.periods(entry.problem.subset(train), entry.table) if folds else []
                for fold in range(folds):
                    if (*key, fold + 1) > after:
                        fit, validation = entry.folds(facts.split)[fold]
                        row = _row(entry, facts.split, fold, train[fit], train[validation])
                        yield (*key, fold + 1), _dated(row, of_folds, fold)

    rows = max(entry.dataset.rows for entry in view.entries)
    return ResultTable(SplitRow, items, most_per_page=max(_ROW_NUMBERS_A_PAGE // rows, 1))


def _dated(row: SplitRow, periods: list[Periods], index: int) -> SplitRow:
    if periods:
        own = periods[index]
        row["train_period"], row["test_period"], row["left_out"] = own.train, own.test, own.left_out
    return row


def _row(entry: Entry, split: int, fold: int | None, train: Ints, test: Ints) -> SplitRow:
    problem = entry.problem

    def classes(positions: Ints) -> dict[str, int] | None:
        return dict(zip(problem.classes, problem.class_counts(positions).tolist(), strict=True)) or None

    return {
        "dataset": entry.name,
        "split": split,
        "fold": fold,
        "train": problem.rows[train].tolist(),
        "test": problem.rows[test].tolist(),
        "test_fraction": len(test) / (len(train) + len(test)),
        "train_origins": problem.origin_names(train) or None,
        "test_origins": problem.origin_names(test) or None,
        "train_classes": classes(train),
        "test_classes": classes(test),
    }
