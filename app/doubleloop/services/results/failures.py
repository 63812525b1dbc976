"""The cells that failed."""

import re
from collections import Counter
from collections.abc import Iterator

from doubleloop.reports.rows import FailureRow
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Params
from doubleloop.stages.confound_check import RIVALS

_MOST_GROUPED = 10_000


def failures(view: View) -> ResultTable:
    """The table of failed fits: inner, outer, and those that check the confounds."""

    def items(after: Key) -> Iterator[tuple[Key, FailureRow]]:
        for track in view.tracks(after):
            for split, fold, candidate, _, error in view.inner_cells(track, only_failed=True):
                params: Params | None = view.params(track, split, candidate)
                yield (*track.key, 0, split, fold, candidate), _row(track, split, error, fold=fold, params=params)
            for cell in view.outer_cells(track):
                if cell.error is not None:
                    params = view.chosen(track, cell)
                    yield (*track.key, 1, cell.split), _row(track, cell.split, cell.error, params=params)
            for item, part, _, error in view.analysis_cells(track):
                split = track.entry.facts[item].split
                if error is not None and view.filters.split in (None, split):
                    yield (*track.key, 2, split, part), _row(track, split, error, rival=RIVALS[part])

    return ResultTable(FailureRow, items)


def _row(
    track: TrackView,
    split: int,
    error: str,
    fold: int | None = None,
    params: Params | None = None,
    rival: str | None = None,
) -> FailureRow:
    return {**track.names, "split": split, "fold": fold, "params": params, "error": error, "rival": rival}


def grouped(view: View) -> list[tuple[FailureRow, int]]:
    """Of the first few thousand, the first cell with each message for each method, and how many have it."""
    first: dict[tuple[str, str, str], FailureRow] = {}
    counts = Counter[tuple[str, str, str]]()
    for row in failures(view).rows(_MOST_GROUPED):
        # Messages that differ only in their numbers have one cause.
        first.setdefault(key := (row["dataset"], row["method"], re.sub(r"\d+", "", row["error"])), row)
        counts[key] += 1
    return [(row, counts[key]) for key, row in first.items()]
