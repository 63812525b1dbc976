"""Divide a dataset's rows into subgroups, by a column's values or at cut points."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from doubleloop.data.table import Coded, Table
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.experiment.write_up import Subgrouping
from doubleloop.results.grouping import Grouping
from doubleloop.spec.labels import label_among
from doubleloop.tasks.aggregation import mixed_origins
from doubleloop.tasks.problem import Problem

_MOST_GROUPS = 50
# A number with more values is a measurement, and needs cut points.
_MOST_VALUES_OF_A_NUMBER = 12


@dataclass(frozen=True)
class Subgroups(Grouping):
    """A grouping, with the code of the group that the others are compared with if one was named."""

    reference: int | None = None


def divided(table: Table, problem: Problem, wanted: Subgrouping) -> Subgroups:
    """The subgroups of the problem's rows. The table has the column. Raises Invalid."""
    groups = _at_cuts(table, problem, wanted.by, wanted.cuts) if wanted.cuts else _by_value(table, problem, wanted.by)
    mixed = mixed_origins(problem, groups.codes) if problem.aggregate else []
    if mixed:
        cause = f"Each origin has one prediction, and {quoted(wanted.by)} differs within {listed(mixed, 3)}."
        raise Invalid.at("by", f"{cause} Divide by a column that is the same in all the rows of an origin.")
    if wanted.reference is None:
        return Subgroups(wanted.by, groups)
    reference = label_among(wanted.reference, groups.levels)
    if reference not in groups.levels:
        raise Invalid.at("reference", unknown("group", reference, groups.levels))
    return Subgroups(wanted.by, groups, groups.levels.index(reference))


def _by_value(table: Table, problem: Problem, by: str) -> Coded:
    column = table.by_name[by]
    groups = table.labels(column).take(problem.rows)
    count = len(groups.levels)
    if column.type == "numeric" and count > _MOST_VALUES_OF_A_NUMBER:
        low, high = np.nanquantile(table.numbers(column)[problem.rows], [1 / 3, 2 / 3])
        remedy = f"Give cut points, such as its thirds: {low:.3g} and {high:.3g}."
        raise Invalid.at("cuts", f"{quoted(by)} is a number with {count:,} values. {remedy}")
    if count > _MOST_GROUPS:
        raise Invalid.at("by", f"{quoted(by)} has {count:,} values, and the limit is {_MOST_GROUPS}. Choose another.")
    return groups


def _at_cuts(table: Table, problem: Problem, by: str, cuts: list[float]) -> Coded:
    column = table.by_name[by]
    if column.type != "numeric":
        raise Invalid.at("cuts", f"{quoted(by)} holds categories, and only a number can be cut. Leave cuts out.")
    values = table.numbers(column)[problem.rows]
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
    ends = [np.format_float_positional(cut, trim="-") for cut in cuts]
    between = [f"{low} to under {high}" for low, high in pairwise(ends)]
    return Coded(codes, [f"under {ends[0]}", *between, f"{ends[-1]} and over"])
