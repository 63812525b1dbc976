"""Find rows that repeat an earlier one."""

from collections.abc import Iterator

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.data.table import Table
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

# More copies than this many times those of shuffled columns are no coincidence.
_BEYOND_CHANCE = 3


class Duplicates:
    """Sees blocks of features, and then warns if more rows are equal than few distinct values would explain."""

    def __init__(self, table: Table, problem: Problem | None) -> None:
        self._table = table
        self._problem = problem
        self._rows = np.arange(table.rows) if problem is None else problem.rows
        self._random = np.random.RandomState(0)
        self._keys = np.zeros(len(self._rows), np.uint64)
        self._coarse: list[Floats] | None = []

    def see(self, values: Floats) -> None:
        """Take note of some features. `values` has a row for each, over the rows that have a target."""
        self._keys += self._hashes(values)
        if self._coarse is not None:
            self._coarse += list(values)
            # Rows with this many columns, or distinct values, are never equal by chance.
            if len(self._coarse) > 30 or any(len(np.unique(column[:1000])) > 900 for column in values):
                self._coarse = None

    def notices(self) -> Iterator[Notice]:
        """The warning of repeated rows, if there is cause for one."""
        problem = self._problem
        rows = self._rows
        lines = self._table.lines
        keys = self._keys
        if problem is not None:
            keys = keys + self._hashes(np.array(problem.y.reshape(len(rows), -1).T, float, order="C"))
        ordered = np.sort(keys)
        if not (repeats := np.count_nonzero(ordered[1:] == ordered[:-1])):
            return
        chance = self._by_chance()
        if repeats <= _BEYOND_CHANCE * chance:
            return
        # Where rows can be equal by chance, another name shows that a row is of another sample.
        if chance:
            text_columns = [column for column in self._table.columns if column.type == "text"]
            for column in text_columns[:10]:
                keys = keys + self._hashes(self._table.coded(column).as_numbers()[None, rows])
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        original = first[inverse]
        groups = None if problem is None else problem.groups
        # Copies within one origin stay on one side.
        copies = np.flatnonzero(original != np.arange(len(keys)) if groups is None else groups[original] != groups)
        if len(copies):
            count = "1 row repeats" if len(copies) == 1 else f"{len(copies)} rows repeat"
            copy = lines.place([rows[copies[0]]])
            source = lines.place([rows[original[copies[0]]]])
            yield Notice(
                code="duplicate_rows",
                message=f"{count} an earlier one{'' if groups is None else ' of another origin'}, as {copy} repeats "
                f"{source}. If they are copies rather than coincidence, remove them: a copy in training makes its test "
                "row too easy.",
            )

    def _by_chance(self) -> int:
        """The number of rows that repeat once each column is shuffled by itself."""
        if not self._coarse:
            return 0
        shuffled = self._hashes(np.array([self._random.permutation(column) for column in self._coarse]))
        return len(shuffled) - len(np.unique(shuffled))

    def _hashes(self, values: Floats) -> Array:
        """A 64-bit hash of each table row."""
        bits = (values + 0.0).view(np.uint64)
        bits ^= bits >> np.uint64(32)
        bits *= self._random.randint(0, 2**63, (len(values), 1), np.uint64) * np.uint64(2) + np.uint64(1)
        bits ^= bits >> np.uint64(29)
        return np.asarray(bits.sum(axis=0))
