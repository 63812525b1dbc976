"""The characteristics of the rows in use: the target and each feature, overall and by origin."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Column
from doubleloop.errors import Invalid, quoted
from doubleloop.inference.independence import has_large_origins
from doubleloop.reports.rows import CharacteristicRow
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.flow import refuse_method_and_split
from doubleloop.services.results.grouping import Grouping, groupings
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View
from doubleloop.spec.roles import outcome_names, target_names

_MOST_GROUPS = 100
# A number with so few values, such as sex as 0 and 1, is counted like a category.
_MOST_COUNTED = 5
_NO_FIGURES = dict.fromkeys(("level", "count", "mean", "sd", "median", "q1", "q3"))


def characteristics(view: View, by: str | None) -> ResultTable:
    """By `by`; or else by origin where origins are like clinics, and by class where they are not."""
    refuse_method_and_split(view)
    grouped = groupings(view, by) if by else {entry.index: usual_grouping(entry) for entry in view.entries}
    if any(each and len(each.groups.levels) > _MOST_GROUPS for each in grouped.values()):
        raise Invalid.at("by", f"{quoted(by or '')} has over {_MOST_GROUPS} values. Group by a column with fewer.")

    def items(after: Key) -> Iterator[tuple[Key, CharacteristicRow]]:
        for entry in (entry for entry in view.entries if entry.index in grouped):
            for index, rows in enumerate(by_variable(entry, grouped[entry.index])):
                if (entry.index, index) >= after[:2]:
                    yield from (((entry.index, index, place), row) for place, row in enumerate(rows))

    return ResultTable(CharacteristicRow, items)


def usual_grouping(entry: Entry, most: int = _MOST_GROUPS) -> Grouping | None:
    """The origins if they are few and large, or else the classes if they are few."""
    problem = entry.problem
    if problem.origins and len(problem.origins.levels) <= most and has_large_origins(problem):
        return Grouping(entry.spec.origin or "", problem.origins)
    if problem.task.has_one_class_a_row and len(problem.classes) <= most:
        return Grouping(target_names(entry.spec)[0], Coded(problem.y, problem.classes))
    return None


def by_variable(entry: Entry, grouping: Grouping | None) -> Iterator[Iterator[Any]]:
    """For each target and feature, its CharacteristicRows: of all rows, and then of each group."""
    groups: list[tuple[Any, Ints]] = [({"column": None, "group": None}, np.arange(len(entry.problem.y)))]
    if grouping:
        codes = grouping.groups.codes % (len(grouping.groups.levels) + 1)
        for code in np.unique(codes).tolist():
            groups.append(({"column": grouping.column, "group": grouping.name_of(code)}, np.flatnonzero(codes == code)))
    for column in [*map(entry.table.by_name.__getitem__, outcome_names(entry.spec)), *entry.problem.features]:
        yield _rows(entry, column, groups)


def _rows(entry: Entry, column: Column, groups: list[tuple[Any, Ints]]) -> Iterator[dict[str, Any]]:
    values = _values(entry, column)
    for about, positions in groups:
        found = _counts(values, positions) if isinstance(values, Coded) else [_spread(values[positions])]
        for figures in found:
            named = {"dataset": entry.name, **about, "variable": column.name, "rows": len(positions)}
            yield named | _NO_FIGURES | figures


def _values(entry: Entry, column: Column) -> Coded | Floats:
    problem, table = entry.problem, entry.table
    if problem.task.has_one_class_a_row and column.name in target_names(entry.spec):
        return Coded(problem.y, problem.classes)
    if column.type != "numeric":
        return table.coded(column).take(problem.rows)
    numbers = table.numbers(column)[problem.rows]
    is_counted = 0 < len(np.unique(numbers[np.isfinite(numbers)])) <= _MOST_COUNTED
    return table.labels(column).take(problem.rows) if is_counted else numbers


def _counts(values: Coded, positions: Ints) -> list[dict[str, Any]]:
    missing, *counts = np.bincount(values.codes[positions] + 1, minlength=len(values.levels) + 1).tolist()
    found = [{"level": level, "count": count} for level, count in zip(values.levels, counts, strict=True)]
    return [{"missing": missing, **each} for each in found or [{}]]


def _spread(values: Floats) -> dict[str, Any]:
    if not len(known := values[np.isfinite(values)]):
        return {"missing": len(values)}
    q1, median, q3 = np.quantile(known, [0.25, 0.5, 0.75]).tolist()
    sd = float(known.std(ddof=1)) if len(known) > 1 else None
    quartiles = {"median": median, "q1": q1, "q3": q3}
    return {"missing": len(values) - len(known), "mean": float(known.mean()), "sd": sd, **quartiles}
