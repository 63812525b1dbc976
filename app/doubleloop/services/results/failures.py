"""The cells that failed."""

import re
from collections import Counter
from collections.abc import Iterator

from doubleloop.reports.rows import FailureRow
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View

_MOST_GROUPED = 10_000


def failures(view: View) -> ResultTable:
    """The table of failed fits, inner and outer."""

    def items(after: Key) -> Iterator[tuple[Key, FailureRow]]:
        for track in view.tracks(after):
            for split, fold, candidate, _, error in view.inner_cells(track, only_failed=True):
                params = view.params(track, split, candidate)
                row: FailureRow = {**track.names, "split": split, "fold": fold, "params": params, "error": error}
                yield (*track.key, 0, split, fold, candidate), row
            for cell in view.outer_cells(track):
                if cell.error is not None:
                    chosen = view.chosen(track, cell)
                    row = {**track.names, "split": cell.split, "fold": None, "params": chosen, "error": cell.error}
                    yield (*track.key, 1, cell.split), row

    return ResultTable(FailureRow, items)


def grouped(view: View) -> list[tuple[FailureRow, int]]:
    """Of the first few thousand, the first cell with each message for each method, and how many have it."""
    first: dict[tuple[str, str, str], FailureRow] = {}
    counts = Counter[tuple[str, str, str]]()
    for row in failures(view).rows(_MOST_GROUPED):
        # Messages that differ only in their numbers have one cause.
        first.setdefault(key := (row["dataset"], row["method"], re.sub(r"\d+", "", row["error"])), row)
        counts[key] += 1
    return [(row, counts[key]) for key, row in first.items()]
