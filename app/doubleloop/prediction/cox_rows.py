"""A final Cox model's training rows, as its stored terms see them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.data.table import Coded, Table
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.portable.follow_up import EVENT, entry_times
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_scores import structured
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class CoxRows:
    """The rows, with a column for each term whose coefficient differs from its reference's."""

    rows: Rows
    # As a survival target, in which competing events count as censored.
    y: Array
    strata: Coded | None
    # For each column: its place among all the terms, and its coefficient against the reference.
    places: Array
    coefficients: Floats
    has_imputed_values: bool

    @classmethod
    def of(cls, table: Table, problem: Problem, terms: Terms, recipe: Recipe) -> Self:
        """`problem` has the columns that the terms number. Gaps are filled with the mean or else the median."""
        (coefficients,) = terms.against_references(len(problem.numeric)).coefficients
        places = np.flatnonzero(coefficients)
        columns = problem.columns
        strata = table.distinct(table.by_name[recipe.strata]).take(problem.rows) if recipe.strata else None
        used = {columns[place].name for place in terms.columns[places]}
        table = table.holding([column for column in problem.features if column.name in used] or columns[:1])
        fill = np.nanmean if recipe.impute.strategy == "mean" else np.nanmedian
        x = np.empty((len(problem.y), len(places)))
        has_imputed_values = False
        for index, (place, level) in enumerate(zip(terms.columns[places], terms.levels[places], strict=True)):
            column = columns[place]
            if column.type != "numeric":
                x[:, index] = table.coded(column).codes[problem.rows] == (-1 if level == MISSING else level)
                continue
            values = table.numbers(column)[problem.rows]
            is_gap = np.isnan(values)
            has_imputed_values |= bool(is_gap.any())
            x[:, index] = np.where(is_gap, fill(values), values) if level == NUMBER else is_gap
        y = np.column_stack([problem.y[:, 0] == EVENT, problem.y[:, 1:]])
        rows = Rows(x, structured(y[:, :2]), problem.weights, entries=entry_times(y))
        return cls(rows, y, strata, places, coefficients[places], has_imputed_values)

    @property
    def stratum_codes(self) -> Array:
        """Each row's stratum. Without strata, all have the first."""
        return np.zeros(len(self.y), np.intp) if self.strata is None else self.strata.codes
