"""Where a table's rows stand in the user's file, for messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.errors import listed

_MOST_RUNS = 2000


@dataclass(frozen=True)
class Lines:
    """The line of each row as a spreadsheet numbers it, from 1. Unknown for a format that has no lines."""

    # The steps from one row's line to the next, each with how often it repeats.
    runs: Sequence[Sequence[int]] = ()
    # "column" in a file whose samples are columns.
    word: str = "line"

    @classmethod
    def of(cls, numbers: Ints | None, word: str = "line") -> Self:
        """The lines, given that of each row. Of a very irregular file, only the top is kept."""
        if numbers is None:
            return cls()
        steps = np.diff(numbers, prepend=0)
        starts = np.flatnonzero(np.diff(steps, prepend=0))
        runs = np.column_stack([steps[starts], np.diff(starts, append=len(steps))])
        return cls(runs[:_MOST_RUNS].tolist(), word)

    def numbers(self, rows: Ints) -> list[int | None]:
        """The line of each of these rows, or None where it is unknown."""
        steps, counts = np.array(self.runs, int).reshape(-1, 2).T
        # The line is linear in the row within each run.
        ends = np.append(0, np.cumsum(counts))
        last_lines = np.append(0, np.cumsum(steps * counts))
        lines = np.rint(np.interp(rows + 1, ends, last_lines)).astype(int)
        return [line if row < ends[-1] else None for row, line in zip(rows.tolist(), lines.tolist(), strict=True)]

    def of_rows(self, rows: Ints) -> Self:
        """The lines of a table that has only these rows, which are in order."""
        known = [line for line in self.numbers(rows) if line is not None]
        return self.of(np.array(known) if known else None, self.word)

    def place(self, rows: Sequence[int] | Ints, most: int = 5) -> str:
        """These rows in words, as in "rows 2, 5 (lines 4, 7 of the file)"."""
        shown = np.asarray(rows[:most], int)
        plural = "s" if len(rows) > 1 else ""
        has_more = len(rows) > most
        text = f"row{plural} {listed(shown.tolist(), most)}"
        if has_more:
            text += f" and {len(rows) - most:,} more"
        lines = self.numbers(shown)
        if None in lines:
            return text
        return f"{text} ({self.word}{plural} {listed(lines, most)}{', ...' if has_more else ''} of the file)"
