"""What a column holds, and a table's first rows."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from doubleloop.data.table import Column, ColumnType, Table

_COMMONEST = 10
_PREVIEW_ROWS = 10
_LONGEST = 200


class Frequency(BaseModel):
    """A value of a column, and the number of rows that have it."""

    value: str
    count: int


class ColumnProfile(BaseModel):
    """A summary of one column: statistics of its finite values if it is numeric, and otherwise its commonest values."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    infinite: int = 0
    min: float | None = None
    median: float | None = None
    max: float | None = None
    mean: float | None = None
    sd: float | None = None
    commonest: list[Frequency] = []


class Preview(BaseModel):
    """The first rows of some columns, with null for a missing value."""

    columns: list[str]
    rows: list[list[str | float | None]]


def profile_of(table: Table, column: Column) -> ColumnProfile:
    """Count and summarise one column's values."""
    profile = ColumnProfile(name=column.name, type=column.type, missing=column.missing, distinct=0)
    if column.type != "numeric":
        coded = table.coded(column)
        counts = np.bincount(coded.codes[coded.codes >= 0], minlength=len(coded.levels))
        top = np.argsort(-counts, kind="stable")[:_COMMONEST].tolist()
        profile.commonest = [Frequency(value=coded.levels[code][:_LONGEST], count=counts[code]) for code in top]
        profile.distinct = len(coded.levels)
        return profile
    values = table.numbers(column)
    finite = np.sort(values[np.isfinite(values)])
    profile.infinite = int(np.isinf(values).sum())
    if count := len(finite):
        profile.distinct = int(np.count_nonzero(finite[1:] != finite[:-1])) + 1
        profile.min = float(finite[0])
        profile.max = float(finite[-1])
        profile.median = float(finite[(count - 1) // 2] / 2 + finite[count // 2] / 2)
        with np.errstate(all="ignore"):
            mean = float(finite.mean())
            sd = float(finite.std(ddof=1)) if count > 1 else math.nan
        profile.mean = mean if math.isfinite(mean) else None
        profile.sd = sd if math.isfinite(sd) else None
    return profile


def for_json(value: float) -> str | float | None:
    """A number as JSON can hold it: null if it is missing, and text if it is infinite."""
    if math.isnan(value):
        return None
    return str(value) if math.isinf(value) else value


def preview_of(table: Table, columns: Sequence[Column]) -> Preview:
    """The first ten rows of these columns, with long text cut short."""
    count = min(table.rows, _PREVIEW_ROWS)
    shown: list[Sequence[str | float | None]] = []
    for column in columns:
        if column.type == "numeric":
            values = np.frombuffer(table.read(column.offset, 8 * count), "<f8").tolist()
            shown.append([for_json(value) for value in values])
        else:
            coded = table.coded(column)
            shown.append([None if code < 0 else coded.levels[code][:_LONGEST] for code in coded.codes[:count].tolist()])
    return Preview(columns=[column.name for column in columns], rows=[list(row) for row in zip(*shown, strict=True)])
