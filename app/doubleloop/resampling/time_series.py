"""Splits in time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from typing_extensions import override

from doubleloop.arrays import Ints
from doubleloop.data.table import Coded, Table
from doubleloop.data.values.digit_dates import DateOrder
from doubleloop.errors import Invalid, quoted
from doubleloop.resampling.base import INNER_FOLDS, Asked, Loop, Periods, Resampling, Seeds, fewer_inner_folds
from doubleloop.resampling.checks import holds_one_class
from doubleloop.resampling.splits import Draw, SplitFacts
from doubleloop.resampling.times import order_of_digits, read_times, time_notices
from doubleloop.spec.base import ColumnName, FoldCount, Notice, Position
from doubleloop.tasks.problem import Problem


class TimeSeries(Resampling):
    """Each split tests a later block of times, and trains on what lies before it.

    The blocks are those of scikit-learn's TimeSeriesSplit over the column's distinct values.
    """

    kind = "time_series"
    implied_by = {"gap", "window", "date_order", "first_year"}
    is_checked_by_building = True
    for_mixed_test_sets = "fewer folds, which test longer periods"
    # Measured by benchmarks/false_alarms.py.
    why_no_winner = "splits in time are not independent"
    why_no_interval = (
        "Splits in time get no interval and no p-value: where the data drift, the scores of successive periods move "
        "together, and both would claim too much."
    )
    why_no_winner_across_datasets = (
        "datasets that are split in time may share their drift, and p holds only if they drift independently"
    )

    column: ColumnName
    folds: FoldCount = 5
    gap: Position = Field(0, description="In time: the distinct times skipped between training and test rows.")
    window: Annotated[int, Field(ge=1, lt=2**31)] | None = Field(
        None, description="In time: train on at most so many of the latest distinct times."
    )
    date_order: DateOrder | None = Field(None, description="In time: how to read dates such as 03/04/2021.")
    first_year: Annotated[int, Field(ge=1000, le=9000)] | None = Field(
        None, description="In time: two-digit years lie in the hundred years from this one."
    )

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        if "column" not in asked:
            raise Invalid.at("column", "Splits in time need a column of dates or numbers. Name it in column.")
        if asked.get("stratify"):
            raise Invalid.at("stratify", 'Splits in time cannot be stratified. Leave it out, or set kind to "kfold".')
        assert loop.table is not None
        # Spelled out in the stored spec, since a spec without it sorts such dates as numbers.
        order = None if "date_order" in asked else order_of_digits(loop.table, asked["column"])
        if order:
            asked = asked | {"date_order": order}
        given = cls.of(asked)
        given._times(loop.problem, loop.table)  # A bad column is refused even if nothing is tuned.
        loop.notices.extend(
            time_notices(loop.table, given.column, loop.problem.rows, given.date_order, given.first_year)
        )
        if not loop.is_inner or "folds" in asked:
            return given
        options = [cls.of(asked | {"folds": folds}) for folds in range(INNER_FOLDS, 1, -1)]
        for training in loop.training_sets():
            times = given._times(training.problem, loop.table)
            # Where none suits, the checks of the folds say why, if this split needs them.
            options = [option for option in options if option._suits(training.problem, times)] or options
        cause = "with more, an early fold would have no rows to train on, or rows of one class"
        loop.notices.extend(fewer_inner_folds(options[0].folds, cause))
        return options[0]

    @override
    def inner_defaults(self, asked: Asked) -> Asked:
        reading = self.model_dump(include={"date_order", "first_year"}, exclude_none=True)
        takes_all = asked.keys() <= {"kind", "stratify", *type(self).model_fields}
        if asked.get("kind", self.kind) != self.kind or not takes_all:
            return {}
        if "column" in asked:
            # It stands by itself, so that a stored inner loop without a window does not gain one when submitted again.
            return {"kind": self.kind, **reading} if asked["column"] == self.column else {}
        return {"kind": self.kind, **self.model_dump(exclude={"folds", "only"}, exclude_none=True)}

    @override
    def inner_notices(self, inner: Resampling) -> list[Notice]:
        message = (
            "The inner loop does not follow time, so tuning may favour candidates that gain from seeing the future. "
            "The test scores are still honest. To tune in time, leave inner out."
        )
        return [] if isinstance(inner, TimeSeries) else [Notice(code="inner_ignores_time", message=message)]

    @override
    def check_feasible(self, problem: Problem, table: Table | None, subject: str) -> None:
        super().check_feasible(problem, table, subject)
        count = len(self._times(problem, table).levels)
        has = f"{subject} has {count} distinct {'value' if count == 1 else 'values'} of {quoted(self.column)}"
        if count <= self.folds:
            remedy = f"Use at most {count - 1}."
            if count < 3:
                remedy = "Even 2 folds need 3 values. Use finer times, or give the outer loop longer training periods."
            raise Invalid.at("folds", f"{has}, too few for {self.folds} folds. {remedy}")
        first = self._first_tested(count)
        if self.gap >= first:
            raise Invalid.at(
                "gap",
                f"{has}, and {first} before the first test block, so a gap of {self.gap} leaves none to train on. "
                f"Use a gap of at most {first - 1}, or fewer folds.",
            )

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        return self.folds

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        return (Draw.joining(train, test) for train, test, _ in self._splits(problem, self._times(problem, table)))

    @override
    def periods(self, problem: Problem, table: Table | None) -> list[Periods]:
        times = self._times(problem, table)

        def span(positions: Ints) -> list[str]:
            return [times.levels[code] for code in times.codes[positions[[0, -1]]]] if len(positions) else []

        return [Periods(span(train), span(test), left_out) for train, test, left_out in self._splits(problem, times)]

    @override
    def check_split(self, name: str, problem: Problem, train: Ints, test: Ints) -> None:
        if len(train) == 0:
            raise Invalid.at(
                (),
                f"{name} has no rows to train on: each earlier row is of an origin that it tests, and so is left out. "
                'To predict later rows of origins that the model has seen, set "origin": null in the dataset\'s entry.',
            )

    @override
    def advise_on_one_class(self, problem: Problem, test: Ints, *, inner: bool) -> str:
        remedies = []
        if self.folds > 2:
            remedies.append("use fewer inner folds" if inner else "use fewer folds")
        if self.window is not None:
            remedies.append("widen the window")
        if self.gap > 0:
            remedies.append("shorten the gap")
        if problem.origins:
            remedies.append('set "origin": null, which keeps the earlier rows of tested origins')
        remedies.append("run just the later splits with only in outer")
        return f", as its training period holds no other. You can {'; or '.join(remedies)}."

    @override
    def final_model_notices(self, problem: Problem, splits: Iterable[tuple[Ints, Ints]]) -> list[Notice]:
        message = (
            f"This model is trained on all {len(problem.y):,} rows, but its performance is that of models trained on "
            f"a window of {self.window} values of {quoted(self.column)}. For a model like those, upload just the "
            "latest rows."
        )
        return [Notice(code="trained_beyond_window", message=message)] if self.window is not None else []

    @override
    def describe(self, problem: Problem) -> str:
        before = "all earlier values" if self.window is None else f"at most the {self.window} latest earlier values"
        gap = ""
        if self.gap > 0:
            gap = f", after a gap of {self.gap} {'values' if self.gap > 1 else 'value'}"
        origins = ", without the rows of tested origins" if problem.origins else ""
        return (
            f"{self.folds} splits in time (each tested a later block of the distinct values of {self.column}{gap}, "
            f"and trained on {before}{origins})"
        )

    @override
    def describe_splits(self, problem: Problem, table: Table, splits: Sequence[SplitFacts]) -> str:
        every = self.periods(problem, table)
        periods = [every[facts.split] for facts in splits]
        text = f"The test periods ran from {periods[0].test[0]} to {periods[-1].test[-1]}. "
        counts = [period.left_out for period in periods]
        if any(counts):
            span = " to ".join(f"{count:,}" for count in dict.fromkeys([min(counts), max(counts)]))
            text += (
                f"Earlier rows of tested origins were left out of training: {span} a split, {sum(counts):,} in all. "
            )
        return text

    def _times(self, problem: Problem, table: Table | None) -> Coded:
        assert table is not None
        return read_times(table, self.column, problem.rows, self.date_order, self.first_year)

    def _first_tested(self, count: int) -> int:
        return count - self.folds * (count // (self.folds + 1))

    def _splits(self, problem: Problem, times: Coded) -> Iterator[tuple[Ints, Ints, int]]:
        """The training and test positions of each split, in time order, and how many rows it leaves out."""
        count = len(times.levels)
        order = np.argsort(times.codes, kind="stable")
        starts = np.searchsorted(times.codes[order], np.arange(count + 1))
        size = count // (self.folds + 1)
        for first in range(self._first_tested(count), count, size):
            end = first - self.gap
            earlier = order[starts[max(end - (self.window or end), 0)] : starts[end]]
            test = order[starts[first] : starts[first + size]]
            groups = problem.groups
            train = earlier if groups is None else earlier[~np.isin(groups[earlier], groups[test])]
            yield train, test, len(earlier) - len(train)

    def _suits(self, problem: Problem, times: Coded) -> bool:
        if len(times.levels) <= self.folds or self.gap >= self._first_tested(len(times.levels)):
            return False
        return all(len(train) and not holds_one_class(problem, train) for train, _, _ in self._splits(problem, times))
