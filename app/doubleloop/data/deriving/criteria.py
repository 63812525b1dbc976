"""Find the rows that meet a condition."""

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.data.deriving.joining import plainest_spelling
from doubleloop.data.table import Coded, Column, Table
from doubleloop.data.values.dates import as_days, readings_of
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.conditions import Condition
from doubleloop.spec.labels import label_among
from doubleloop.spec.roles import Roles


def meeting(table: Table, roles: Roles, name: str, condition: Condition) -> tuple[Array, Array, list[Notice]]:
    """For each row, whether it meets the condition and whether its value is missing; and any warnings.

    Raises Invalid, at the condition's own fields, if it does not suit the column.
    """
    column = table.column(name, ())
    is_missing = np.isnan(table.numbers(column)) if column.type == "numeric" else table.coded(column).codes < 0
    meets = np.ones(table.rows, bool)
    notices = []
    if condition.min is not None or condition.max is not None:
        meets &= _within_bounds(table, column, condition)
    for values, is_wanted in ((condition.among, True), (condition.not_in, False)):
        if values:
            is_listed, of_values = _listed(table, roles, column, values)
            meets &= is_listed == is_wanted
            notices += of_values
    if condition.missing is not None:
        meets &= is_missing == condition.missing
    return meets, is_missing, notices


def _within_bounds(table: Table, column: Column, condition: Condition) -> Array:
    low = _as_number(column, "min", condition.min, -np.inf)
    high = _as_number(column, "max", condition.max, np.inf)
    if column.type == "numeric":
        values = table.numbers(column)
        return np.asarray((low <= values) & (values <= high))
    readings = [(low <= days) & (days <= high) for days in _days(table, column, condition)]
    if any(not np.array_equal(readings[0], other) for other in readings[1:]):
        cause = f"The dates in {quoted(column.name)} can be read in several orders, which keep different rows."
        raise Invalid.at("date_order", f'{cause} Set date_order to "day_first", "month_first" or "year_first".')
    return np.asarray(readings[0])


def _as_number(column: Column, field: str, bound: float | str | None, default: float) -> float:
    """A bound in the units of the column, which for dates are days since 1970."""
    if bound is None:
        return default
    if column.type == "numeric" and not isinstance(bound, str):
        return bound
    if column.type == "date" and isinstance(bound, str):
        return float(as_days(np.array(bound, "datetime64[us]")))
    remedies = {"numeric": "numbers. Give a number", "date": "dates. Give one such as 2021-03-25"}
    remedy = remedies.get(column.type, "text, which has no order. List the values with in or not_in")
    raise Invalid.at(field, f"{quoted(column.name)} holds {remedy}.")


def _days(table: Table, column: Column, condition: Condition) -> list[Floats]:
    """For each way to read the dates: each row's whole days since 1970, or NaN."""
    texts = table.coded(column)
    readings, _ = readings_of(tuple(texts.levels), condition.date_order, None)
    if unread := [text for text, is_known in zip(texts.levels, readings[0].known, strict=True) if not is_known]:
        cause = f"{quoted(column.name)} holds {listed(unread, 3)}, which is not a date like the rest."
        raise Invalid.at((), f"{cause} Correct that, or list it in the upload's missing.")
    if readings[0].values.dtype.kind != "M":
        raise Invalid.at((), f'{quoted(column.name)} holds numbers. Upload it with the type "numeric".')
    return [np.append(np.floor(as_days(reading.values)), np.nan)[texts.codes] for reading in readings]


def _listed(table: Table, roles: Roles, column: Column, values: list[str]) -> tuple[Array, list[Notice]]:
    """For each row, whether it has one of the values; and the warning on any that seem misspelt."""
    is_listed = np.zeros(table.rows, bool)
    absent = dict.fromkeys(values)
    namings = _namings(table, roles, column)
    for labels in namings:
        codes = {level: code for code, level in enumerate(labels.levels)}
        meant = {value: codes[label] for value in values if (label := label_among(value, codes)) in codes}
        is_listed |= np.isin(labels.codes, list(meant.values()))
        absent = {value: None for value in absent if value not in meant}
    if absent:
        message = f"No row has {listed(absent, 5)} in {quoted(column.name)}, which holds {listed(namings[-1].levels)}."
        return is_listed, [Notice(code="value_not_found", message=message)]
    return is_listed, _of_other_spellings(column, namings[-1].take(np.flatnonzero(~is_listed)), values)


def _of_other_spellings(column: Column, unlisted: Coded, values: list[str]) -> list[Notice]:
    plainest = set(map(plainest_spelling, values))
    alike = [level for level in unlisted.levels if plainest_spelling(level) in plainest]
    if not alike:
        return []
    message = f"{quoted(column.name)} also holds {listed(alike, 5)}, which the condition takes for another value."
    return [Notice(code="values_nearly_match", message=f"{message} If it is the same, list that spelling too.")]


def _namings(table: Table, roles: Roles, column: Column) -> list[Coded]:
    """The column's labels; and where origins or classes are cut from them, those too."""
    namings = [table.labels(column)]
    if column.name == roles.origin and roles.origin_separator:
        namings.append(table.cut(column, roles.origin_separator, roles.origin_parts, ""))
    if column.name == roles.target and roles.target_separator:
        namings.append(table.cut(column, roles.target_separator, roles.target_parts, ""))
    return namings
