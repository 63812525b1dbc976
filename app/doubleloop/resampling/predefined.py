"""Splits that the user made: from the values of a column, or as lists of rows."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from typing_extensions import override

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.resampling.base import Asked, Loop, Resampling, Seeds, refuse_repeated, repeated
from doubleloop.resampling.splits import NEVER_TESTED, Draw
from doubleloop.spec.base import ColumnName, Notice, Position, Request, SpelledLabel
from doubleloop.spec.labels import label_among
from doubleloop.tasks.problem import Problem


class GivenSplit(Request):
    """The row numbers on each side of one split."""

    train: list[Position] = Field(min_length=1)
    test: list[Position] = Field(min_length=1)


class Predefined(Resampling):
    """One split for each value of `column`, or for those in `test`; or else the listed `splits`."""

    kind = "predefined"
    implied_by = {"column", "test", "splits"}
    is_checked_by_building = True
    why_no_winner = "the test's false alarm rate is unknown for predefined splits"

    column: ColumnName | None = None
    test: Annotated[list[SpelledLabel], Field(min_length=1)] | None = None
    splits: Annotated[list[GivenSplit], Field(min_length=1, max_length=10_000)] | None = None

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        resampling = cls.of(asked)
        refuse_repeated("test", resampling.test or ())
        if (resampling.column is None) == (resampling.splits is None):
            raise Invalid.at(
                "column", "Predefined splits come from a column or from a list of splits. Give one of them."
            )
        if resampling.splits is not None and resampling.test is not None:
            raise Invalid.at("test", "test chooses values of a column. With a list of splits, leave it out.")
        for index, given in enumerate(resampling.splits or ()):
            _check_rows(index, given, loop.table.rows if loop.table else len(loop.problem.y))
        return resampling

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        if self.column and table:
            return len(self.test or table.labels(table.column(self.column, "column")).levels)
        return len(self.splits or ())

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        if self.column is None:
            yield from self._listed(problem, inner=inner)
        else:
            assert table is not None
            yield self._by_column(self.column, problem, table, inner=inner)

    @override
    def check_split(self, name: str, problem: Problem, train: Ints, test: Ints) -> None:
        super().check_split(name, problem, train, test)
        if shared := set(problem.origin_names(train)) & set(problem.origin_names(test)):
            raise Invalid.at(
                "column" if self.column else "splits",
                f"{name} has the origin {listed(sorted(shared))} on both sides, which would leak. "
                'Keep each origin on one side, or set "origin": null.',
            )

    @override
    def final_model_notices(self, problem: Problem, splits: Iterable[tuple[Ints, Ints]]) -> list[Notice]:
        trained, tested = np.zeros((2, len(problem.y)), bool)
        for train, test in splits:
            trained[train] = True
            tested[test] = True
        is_external = tested if self.test else tested & ~trained
        external = int(is_external.sum())
        if not external:
            return []
        message = (
            f"This model is trained on all {len(tested):,} rows, including the {external:,} external rows that the "
            "predefined split kept for testing. Its performance is that of the same method trained without the rows "
            "it was tested on, and is no external validation of this model. For that, test it on other data."
        )
        return [Notice(code="trained_on_external_rows", message=message)]

    @override
    def describe(self, problem: Problem) -> str:
        if self.column is None:
            return "predefined splits"
        if self.test is None:
            return f"holding out the rows of each value of {self.column} in turn"
        values = listed(self.test)
        return f"holding out the rows whose {self.column} was {values}{', each in turn' if len(self.test) > 1 else ''}"

    def _by_column(self, column: str, problem: Problem, table: Table, *, inner: bool) -> Draw:
        values = table.labels(table.column(column, "column")).take(problem.rows)
        blank = problem.rows[values.codes < 0]
        if len(blank):
            raise Invalid.at("column", f"{quoted(column)} is empty in {table.lines.place(blank)}. Fill that in.")
        tested = list(dict.fromkeys(label_among(value, values.levels) for value in self.test or values.levels))
        for index, value in enumerate(tested):
            if value not in values.levels and not inner:
                raise Invalid.at(("test", index), unknown(f"value of {quoted(column)}:", value, values.levels))
        # An outer test set may have taken some of the values.
        side = {value: split for split, value in enumerate(value for value in tested if value in values.levels)}
        return Draw.of(np.array([side.get(level, NEVER_TESTED) for level in values.levels])[values.codes])

    def _listed(self, problem: Problem, *, inner: bool) -> Iterator[Draw]:
        """The listed splits, less the rows that the problem lacks: those without a target, or of an outer test set."""
        position = {row: index for index, row in enumerate(problem.rows.tolist())}
        for index, given in enumerate(self.splits or ()):
            train, test = ([position[row] for row in rows if row in position] for rows in (given.train, given.test))
            if train and test:
                yield Draw.joining(np.array(train), np.array(test))
            elif not inner:
                raise Invalid.at(("splits", index), "One side has no row with a target. Give it other rows.")


def _check_rows(index: int, given: GivenSplit, table_rows: int) -> None:
    for side, rows in (("train", given.train), ("test", given.test)):
        if max(rows) >= table_rows:
            path = ("splits", index, side, rows.index(max(rows)))
            raise Invalid.at(path, f"There is no row {max(rows)}. Rows run from 0 to {table_rows - 1}.")
        if len(set(rows)) < len(rows):
            raise Invalid.at(("splits", index, side), f"Rows {listed(repeated(rows))} repeat. List each once.")
    if shared := sorted(set(given.train) & set(given.test)):
        raise Invalid.at(("splits", index), f"Rows {listed(shared)} are on both sides. Keep each on one.")
