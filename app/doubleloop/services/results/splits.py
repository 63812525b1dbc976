"""The rows, origins and classes on each side of every split and fold."""

from collections.abc import Iterator

from doubleloop.arrays import Ints
from doubleloop.reports.rows import SplitRow
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.view import Key, ResultTable, View

_ROW_NUMBERS_A_PAGE = 2_000_000


def splits(view: View, *, inner: bool) -> ResultTable:
    def items(after: Key) -> Iterator[tuple[Key, SplitRow]]:
        for entry in view.entries:
            for facts in entry.facts:
                key = (entry.index, facts.split)
                if key < after[:2] or view.filters.split not in (None, facts.split):
                    continue
                train, test = entry.splits[facts.split]
                yield (*key, 0), _row(entry, facts.split, None, train, test)
                for fold in range(facts.folds if inner else 0):
                    if (*key, fold + 1) > after:
                        fit, validation = entry.folds(facts.split)[fold]
                        yield (*key, fold + 1), _row(entry, facts.split, fold, train[fit], train[validation])

    rows = max(entry.dataset.rows for entry in view.entries)
    return ResultTable(SplitRow, items, most_per_page=max(_ROW_NUMBERS_A_PAGE // rows, 1))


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
