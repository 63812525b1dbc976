"""Warn of missing codes in the whole table. A code that is found or listed in one column is suspect in all."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.data.warnings.blocks import blocks_of
from doubleloop.data.warnings.missing_codes import LARGE_CODE, is_code
from doubleloop.errors import quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import is_number
from doubleloop.spec.roles import Roles, role_names

# By column, the rows that hold each value.
Counts = dict[str, dict[float, int]]

_MOST_NAMED = 8
_HEAP = 5


def code_notices(table: Table, roles: Roles, apart: Counts, listed: Mapping[str, Sequence[str]]) -> Iterator[Notice]:
    """Warnings of numbers that look like missing codes, in any column.

    `apart` holds the values that stand apart in their own column, and `listed` the upload's `missing`.
    """
    codes = {name: {value: rows for value, rows in apart[name].items() if is_code(value)} for name in apart}
    suspects = {value for counts in codes.values() for value in counts}
    suspects |= {float(text) for texts in listed.values() for text in texts if is_number(text) and is_code(float(text))}
    for name, counts in _elsewhere(table, roles, sorted(suspects)).items():
        codes[name] = counts | codes.get(name, {})
    codes = {name: counts for name, counts in codes.items() if counts}
    if codes:
        message = (
            f"These numbers stand apart from the rest, and look like codes for a missing value: {_places(codes)}. "
            "They are used as measured. If they are codes, list them in missing."
        )
        remedy: dict[str, Any] = {"missing": {name: list(counts) for name, counts in codes.items()}}
        # A row without one of these would be refused.
        if needed := [name for name in (roles.origin, roles.row_weight) if name in codes]:
            remedy["drop_rows_without"] = needed
        yield Notice(code="missing_codes", message=message, remedy=remedy)
    others = {name: {value: rows for value, rows in apart[name].items() if not is_code(value)} for name in apart}
    if any(others.values()):
        message = (
            f"These negative numbers seem to be codes among amounts that start at 0: {_places(others)}. They are used "
            'as measured. List one in missing if it means no answer; if it means an amount, such as "less than 1", '
            "write that amount."
        )
        yield Notice(code="negative_codes", message=message)


def _places(counts: Counts) -> str:
    places = [
        f"{value} in {rows} {'row' if rows == 1 else 'rows'} of {quoted(name)}"
        for name in counts
        for value, rows in counts[name].items()
    ]
    shown = ", ".join(places[:_MOST_NAMED])
    return shown if len(places) <= _MOST_NAMED else f"{shown}, and {len(places) - _MOST_NAMED} more"


def _elsewhere(table: Table, roles: Roles, suspects: list[float]) -> Counts:
    """By column, the suspect codes that are out of place there, each with its number of rows."""
    if not suspects:
        return {}
    with_role = set(role_names(roles))
    unused = {*(roles.exclude or ()), roles.sample_id} - {roles.origin}
    used = [
        column for column in table.columns if (column.feature or column.name in with_role) and column.name not in unused
    ]
    counts = {column.name: _in_labels(table.coded(column), suspects) for column in used if column.type != "numeric"}
    for block, values in blocks_of(table, [column for column in used if column.type == "numeric"]):
        # Some files hold their codes in single precision.
        with np.errstate(over="ignore"):
            holds = np.isin(values.astype(np.float32), np.array(suspects, np.float32)).any(axis=1)
        for index in np.flatnonzero(holds).tolist():
            counts[block[index].name] = _in_numbers(values[index], suspects)
    return counts


def _in_labels(labels: Coded, suspects: list[float]) -> dict[float, int]:
    numbers = np.array([*(float(level) if is_number(level) else np.nan for level in labels.levels), np.nan])
    values = numbers[labels.codes]
    others = [number for number in numbers[:-1] if number not in suspects]
    if not np.isnan(others).all():
        return _in_numbers(values, suspects)
    return {_plain(code): int(np.sum(values == code)) for code in suspects if code in values}


def _in_numbers(values: Floats, suspects: list[float]) -> dict[float, int]:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    matches = np.isclose(distinct[:, None], suspects, rtol=1e-7, atol=0)
    codes = {}
    for index, suspect in zip(*np.nonzero(matches), strict=True):
        code = suspects[suspect]
        # A small code, such as 9, may be a plain value here, and is then one of the rest for a large one.
        is_rest = ~matches[:, np.abs(suspects) >= min(abs(code), LARGE_CODE)].any(axis=1)
        if _is_out_of_place(code, counts[index], distinct[is_rest], counts[is_rest]):
            codes[_plain(code)] = int(counts[index])
    return codes


def _is_out_of_place(code: float, rows: int, rest: Floats, counts: Ints) -> bool:
    is_large = abs(code) >= LARGE_CODE
    if len(rest) < 2:
        return is_large
    if code < 0 <= rest[0]:
        # But -1, 0 and 1 are a scale.
        return is_large or len(rest) > 2 or code < -rest[-1]
    gap = max(rest[0] - code, code - rest[-1])
    if (is_large or len(rest) <= 20) and gap > np.diff(rest).max():
        return True
    nearest = np.argsort(np.abs(rest - code))[:4]
    return is_large and bool(rows >= _HEAP * counts[nearest].mean())


def _plain(code: float) -> float:
    return int(code) if float(code).is_integer() else code
