"""The cells that failed."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from doubleloop.results.base import ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Params
from doubleloop.stages.confound_check import RIVALS

_MOST_GROUPED = 10_000


class FailureRow(OfMethod):
    """A fit that failed, and its error. `fold` is null for an outer fit."""

    split: int
    fold: int | None
    # The tuned parameters of the fit.
    params: dict[str, Any] | None
    # Its message.
    error: str
    # For a fit that checks the confounds: which of the rivals in /confounds it was for.
    rival: str | None


def _failures(view: View, options: Options) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, FailureRow]]:
        for track in view.tracks(after):
            for inner in view.source.inner_cells(track, view.splits, only_failed=True):
                params = view.params(track, inner.split, inner.candidate)
                row = _row(track, inner.split, inner.reason or "", fold=inner.fold, params=params)
                yield (*track.key, 0, inner.split, inner.fold, inner.candidate), row
            # A tuned method's fits on the inner folds have been made, and listed, as its candidates'.
            refitted = view.source.out_of_fold_cells(track, view.splits, only_failed=True)
            for cell in () if track.track.tuner else refitted:
                yield (*track.key, 0, cell.split, cell.fold, 0), _row(track, cell.split, cell.error or "", cell.fold)
            for outer in view.outer_cells(track):
                if outer.error is not None:
                    yield (
                        (*track.key, 1, outer.split),
                        _row(track, outer.split, outer.error, params=view.chosen(track, outer)),
                    )
            for check in view.source.confound_cells(track):
                split = track.entry.facts[check.item].split
                if check.error is not None and split in view.splits:
                    yield (*track.key, 2, split, check.part), _row(track, split, check.error, rival=RIVALS[check.part])

    return Rows(FailureRow, keyed)


def _row(
    track: TrackView,
    split: int,
    error: str,
    fold: int | None = None,
    params: Params | None = None,
    rival: str | None = None,
) -> FailureRow:
    return {**track.names, "split": split, "fold": fold, "params": params, "error": error, "rival": rival}


def failures_by_cause(view: View) -> list[tuple[FailureRow, int]]:
    """The first failed cell with each message for each method, and how many of the first few thousand have it."""
    first: dict[tuple[str, str, str], FailureRow] = {}
    counts: Counter[tuple[str, str, str]] = Counter()
    for row in FAILURES.rows(view).as_list(_MOST_GROUPED):
        # Messages that differ only in their numbers have one cause.
        cause = (row["dataset"], row["method"], re.sub(r"\d+", "", row["error"]))
        first.setdefault(cause, row)
        counts[cause] += 1
    return [(row, counts[cause]) for cause, row in first.items()]


FAILURES = ResultTable(
    id="failures",
    title="Failed cells",
    description="Every cell that failed, with its message.",
    row_types=(FailureRow,),
    options=Options,
    build=_failures,
)
