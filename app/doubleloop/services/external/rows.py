"""Match sent predictions to the test rows of their splits: each exactly once, and no other."""

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.services.external.columns import SentColumns


def in_test_order(entry: Entry, sent: SentColumns) -> dict[int, Ints]:
    """By split, the index of the prediction for each of its test rows. Raises Invalid unless they are just those."""
    order = np.lexsort((sent.rows, sent.splits))
    splits, starts = np.unique(sent.splits[order], return_index=True)
    by_split = dict(zip(splits.tolist(), np.split(order, starts[1:]), strict=True))
    run = {facts.split for facts in entry.facts}

    def are_test_rows(split_offset: int, row_offset: int) -> bool:
        return all(
            split - split_offset in run
            and np.array_equal(sent.rows[indices] - row_offset, np.sort(_test_rows(entry, split - split_offset)))
            for split, indices in by_split.items()
        )

    if not are_test_rows(0, 0):
        for offsets, what in (((0, 1), "rows"), ((1, 0), "splits"), ((1, 1), "rows and the splits")):
            if are_test_rows(*offsets):
                raise Invalid.at((), f"The {what} seem to be counted from 1, and here they count from 0. Subtract 1.")
        for split, indices in by_split.items():
            if split not in run:
                detail = f"There is no split {split}. They count from 0, and are {listed(sorted(run))}."
                raise sent.refusal(indices.min(), "split", detail)
            _check_split(entry, sent, split, indices)
    return {
        split: indices[np.searchsorted(sent.rows[indices], _test_rows(entry, split))]
        for split, indices in by_split.items()
    }


def _test_rows(entry: Entry, split: int) -> Ints:
    return entry.problem.rows[entry.splits[split][1]]


def _check_split(entry: Entry, sent: SentColumns, split: int, indices: Ints) -> None:
    """Raises Invalid unless a split's predictions are for just its test rows. `indices` follow their rows' order."""
    rows = sent.rows[indices]
    tested = _test_rows(entry, split)
    repeats = indices[1:][rows[1:] == rows[:-1]]
    if len(repeats):
        row = sent.rows[repeats[0]]
        raise sent.refusal(repeats[0], "row", f"{_called(entry, row)} stands twice in split {split}. Send each once.")
    strays = indices[~np.isin(rows, tested)]
    if len(strays):
        row = sent.rows[strays[0]]
        is_trained = row in entry.problem.rows[entry.splits[split][0]]
        cause = f"{_called(entry, row)} is {'a training' if is_trained else 'no test'} row of split {split}."
        raise sent.refusal(strays[0], "row", f"{cause} Send only its test rows, as /splits lists them.")
    if lacking := np.setdiff1d(tested, rows).tolist():
        cause = f"Split {split} lacks {len(lacking):,} of its {len(tested):,} test rows: {listed(lacking)}."
        raise Invalid.at((), f"{cause} Send whole splits.")


def _called(entry: Entry, row: int) -> str:
    ids = entry.sample_ids
    return f"Row {row} ({quoted(ids.levels[ids.codes[row]])})" if ids and row < len(ids.codes) else f"Row {row}"
