"""The sizes on which the cost of a fit depends."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TypeVar

import numpy as np

from doubleloop.data.table import Table
from doubleloop.tasks.problem import Problem

T = TypeVar("T")

# Past this, further distinct values make a column no dearer to split on.
MANY_VALUES = 255
# Each column that is looked at is read from the database.
_COLUMNS_SEEN = 24


@dataclass(frozen=True)
class Shape:
    """The rows and columns of one fit."""

    rows: float
    test_rows: float
    numeric: float
    categorical: float = 0
    # Of all the categorical columns together.
    levels: float = 0
    # The mean number of distinct values in a numeric column, up to MANY_VALUES.
    distinct: float = MANY_VALUES
    has_gaps: bool = False
    # Where each row has exactly one; and else 0.
    classes: int = 0
    # Of a multi-label target; and else 0.
    labels: int = 0
    # How many of the columns go round any step that drops or mixes columns.
    kept: float = 0
    # How many kinds of event get a model each.
    causes: int = 1
    takes_shortcuts: bool = True
    # Whether more is wanted of the fit than its predictions: probabilities, or survival curves.
    with_scores: bool = True

    @property
    def columns(self) -> float:
        """The columns, with each categorical one counted once."""
        return self.numeric + self.categorical

    @property
    def values(self) -> float:
        """The size of the training matrix."""
        return self.rows * self.columns

    @property
    def outputs(self) -> int:
        """How many scores a model learns for each row."""
        return self.classes if self.classes > 2 else max(self.labels, 1)

    def divided(self, rows: float, test_rows: float) -> "Shape":
        """The same columns, with these numbers of rows."""
        return replace(self, rows=max(rows, 1), test_rows=test_rows)

    def one_hot(self) -> "Shape":
        """The shape once each level has a 0/1 column."""
        columns = max(self.numeric + self.levels, 1)
        distinct = (self.numeric * self.distinct + 2 * self.levels) / columns
        return replace(self, numeric=columns, categorical=0, levels=0, distinct=distinct)


def shape_of(problem: Problem, table: Table) -> Shape:
    """The shape of a fit on all the problem's rows, judged from some of its columns."""
    numeric = problem.numeric
    categorical = problem.categorical
    distinct = [len(np.unique(table.numbers(column)[:5000])) for column in spread(numeric, _COLUMNS_SEEN)]
    # One column of many levels can outweigh all the others, so more of these are read.
    levels = [len(table.coded(column).levels) for column in spread(categorical, 10 * _COLUMNS_SEEN)]
    return Shape(
        rows=len(problem.y),
        test_rows=0,
        numeric=len(numeric),
        categorical=len(categorical),
        levels=fmean(levels or [0]) * len(categorical),
        distinct=fmean([min(count, MANY_VALUES) for count in distinct] or [MANY_VALUES]),
        has_gaps=any(column.missing for column in numeric),
        classes=0 if problem.labels else len(problem.classes),
        labels=len(problem.labels),
        kept=len(problem.keep),
        causes=2 if problem.competing else 1,
        takes_shortcuts=problem.takes_shortcuts,
    )


def spread(items: Sequence[T], most: int) -> Sequence[T]:
    """All the items, or so many of them. A fixed stride could keep meeting one value of a grid, so they are drawn."""
    if len(items) <= most:
        return items
    return [items[index] for index in np.random.default_rng(0).choice(len(items), most, replace=False)]
