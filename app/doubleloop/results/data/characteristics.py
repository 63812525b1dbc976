"""The characteristics of the rows in use: the target and each feature, overall and by origin."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from doubleloop.abandonment import stop_if_abandoned
from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Column, Table
from doubleloop.errors import Invalid, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import has_large_origins
from doubleloop.results.base import DESCRIBES_THE_DATASET, ResultTable
from doubleloop.results.grouping import Grouping, groupings
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, Rows, resume_at
from doubleloop.results.view import View
from doubleloop.spec.roles import outcome_names, target_names

_MOST_GROUPS = 100

# A number with so few values, such as sex as 0 and 1, is counted like a category.
MOST_COUNTED = 5

_NO_FIGURES = dict.fromkeys(("level", "count", "mean", "sd", "median", "q1", "q3"))

_VALUES_A_BLOCK = 1_000_000

_COLUMNS_A_BLOCK = 500


class CharacteristicRow(TypedDict):
    """One variable in one group of rows: a level's count, or a number's spread. `column` is None for all rows."""

    dataset: str
    column: str | None
    group: str | None
    # The column that is described.
    variable: str
    # The value that is counted. It is empty for a measured number.
    level: str | None
    # The rows of the group.
    rows: int
    # Those without a value.
    missing: int
    # Those with this level.
    count: int | None
    # A number's mean.
    mean: float | None
    # Its standard deviation.
    sd: float | None
    # Its median.
    median: float | None
    # Its lower quartile.
    q1: float | None
    # Its upper quartile.
    q3: float | None


class CharacteristicsOptions(Options):
    """The options of the table of characteristics."""

    by: str | None = Field(
        None, title="Group by", description="The column to group by. Default: large origins, or else the class."
    )


@dataclass(frozen=True)
class _Group:
    """The rows that have one value in a column; or, without a column, all of them."""

    column: str | None
    name: str | None
    positions: Ints


def _characteristics(view: View, options: CharacteristicsOptions) -> Rows:
    grouped: Mapping[Entry, Grouping | None]
    grouped = groupings(view, options.by) if options.by else {entry: usual_grouping(entry) for entry in view.entries}
    if any(grouping and len(grouping.groups.levels) > _MOST_GROUPS for grouping in grouped.values()):
        raise Invalid.at("by", f"{quoted(options.by)} has over {_MOST_GROUPS} values. Group by a column with fewer.")

    def keyed(after: Key) -> Iterator[tuple[Key, CharacteristicRow]]:
        for entry, grouping in grouped.items():
            if after and entry.index < after[0]:
                continue
            first = resume_at(after, (entry.index,))
            for variable, rows in enumerate(by_variable(entry, grouping, first), first):
                for line, row in enumerate(rows):
                    yield (entry.index, variable, line), row

    return Rows(CharacteristicRow, keyed)


def usual_grouping(entry: Entry, most: int = _MOST_GROUPS) -> Grouping | None:
    """The origins if they are few and large, or else the classes if they are few."""
    problem = entry.problem
    if problem.origins and len(problem.origins.levels) <= most and has_large_origins(problem):
        return Grouping(entry.spec.origin or "", problem.origins)
    if problem.row_classes is not None and len(problem.classes) <= most:
        return Grouping(target_names(entry.spec)[0], Coded(problem.y, problem.classes))
    return None


def by_variable(entry: Entry, grouping: Grouping | None, first: int = 0) -> Iterator[list[Any]]:
    """For each target and feature from the number `first` on, its CharacteristicRows: of all rows, then by group."""
    groups = [_Group(None, None, np.arange(len(entry.problem.y)))]
    if grouping:
        codes = np.where(grouping.groups.codes < 0, len(grouping.groups.levels), grouping.groups.codes)
        for code in np.unique(codes).tolist():
            groups.append(_Group(grouping.column, grouping.name_of(code), np.flatnonzero(codes == code)))
    outcomes = [entry.table.by_name[name] for name in outcome_names(entry.spec)]
    for column in outcomes[first:]:
        yield from _of_columns(entry, [column], groups)
    features = entry.problem.features[max(first - len(outcomes), 0) :]
    # A wide table is read and summarised a block at a time: column by column would take minutes.
    step = min(max(_VALUES_A_BLOCK // entry.table.rows, 1), _COLUMNS_A_BLOCK)
    for start in range(0, len(features), step):
        stop_if_abandoned()
        yield from _of_columns(entry, features[start : start + step], groups)


def _of_columns(entry: Entry, columns: Sequence[Column], groups: Sequence[_Group]) -> Iterator[list[Any]]:
    table = entry.table.holding(columns)
    values = {column.name: _values(entry, table, column) for column in columns}
    measured = {name: numbers for name, numbers in values.items() if not isinstance(numbers, Coded)}
    matrix = np.reshape(list(measured.values()), (len(measured), len(entry.problem.y)))
    spreads = [dict(zip(measured, _spreads(matrix[:, group.positions]), strict=True)) for group in groups]
    for name, column_values in values.items():
        rows = []
        for group, spread in zip(groups, spreads, strict=True):
            about = {"dataset": entry.name, "column": group.column, "group": group.name}
            about_variable = {"variable": name, "rows": len(group.positions)}
            figures = _counts(column_values, group.positions) if isinstance(column_values, Coded) else [spread[name]]
            rows += [about | about_variable | _NO_FIGURES | each for each in figures]
        yield rows


def _values(entry: Entry, table: Table, column: Column) -> Coded | Floats:
    problem = entry.problem
    if problem.row_classes is not None and column.name in target_names(entry.spec):
        return Coded(problem.y, problem.classes)
    if column.type != "numeric":
        return table.coded(column).take(problem.rows)
    numbers = table.numbers(column)[problem.rows]
    is_counted = 0 < len(np.unique(numbers[np.isfinite(numbers)])) <= MOST_COUNTED
    return table.labels(column).take(problem.rows) if is_counted else numbers


def _counts(values: Coded, positions: Ints) -> list[dict[str, Any]]:
    missing, *counts = np.bincount(values.codes[positions] + 1, minlength=len(values.levels) + 1).tolist()
    levels = [{"level": level, "count": count} for level, count in zip(values.levels, counts, strict=True)]
    return [{"missing": missing, **each} for each in levels or [{}]]


def _spreads(matrix: Floats) -> list[dict[str, Any]]:
    """The missing values, mean, standard deviation and quartiles of each line of the matrix."""
    # Sorting puts the gaps last, so the lines with equally many values can be summarised together.
    ordered = np.sort(np.where(np.isfinite(matrix), matrix, np.nan))
    sizes = np.isfinite(matrix).sum(axis=1)
    spreads: list[dict[str, Any]] = [{"missing": matrix.shape[1] - size} for size in sizes.tolist()]
    for size in np.unique(sizes[sizes > 0]).tolist():
        lines = np.flatnonzero(sizes == size)
        known = ordered[lines, :size]
        q1, median, q3 = np.quantile(known, [0.25, 0.5, 0.75], axis=1)
        figures = {"mean": known.mean(axis=1), "median": median, "q1": q1, "q3": q3}
        if size > 1:
            figures["sd"] = known.std(axis=1, ddof=1)
        for name, values in figures.items():
            for line, value in zip(lines.tolist(), values.tolist(), strict=True):
                spreads[line][name] = value
    return spreads


CHARACTERISTICS = ResultTable(
    id="characteristics",
    title="Characteristics of the rows",
    description="The target and each feature, with missing values: in all rows, and by origin.",
    row_types=(CharacteristicRow,),
    options=CharacteristicsOptions,
    heeds=(),
    refuses=DESCRIBES_THE_DATASET,
    suits_cohorts=True,
    shows_rows=True,
    build=_characteristics,
)
