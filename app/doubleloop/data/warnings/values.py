"""Warnings that come from the columns' values. The table is read once for all of them, a few columns at a time."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from doubleloop.data.table import Column, Table
from doubleloop.data.warnings.blocks import blocks_of
from doubleloop.data.warnings.by_origin import OriginGaps
from doubleloop.data.warnings.duplicates import Duplicates
from doubleloop.data.warnings.leaks import giving_away
from doubleloop.data.warnings.missing_codes import codes_in, may_hold_codes
from doubleloop.data.warnings.shared_codes import code_notices
from doubleloop.errors import listed
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, target_names
from doubleloop.tasks.problem import Problem

# Leaks are looked for in a sample of the rows.
_SAMPLE_ROWS = 5000


def of_values(
    table: Table, roles: Roles, columns: Sequence[Column], problem: Problem | None, missing: Mapping[str, Sequence[str]]
) -> Iterator[Notice]:
    """Warnings of infinite values, leaks, missing codes, constant columns, gaps by origin and repeated rows.

    `columns` are those that have no role, and `missing` holds the codes that the upload listed.
    """
    yield from _infinite(table, columns)
    if problem is not None and len(problem.rows) == 0:
        return
    sample = None if problem is None else np.random.RandomState(0).permutation(len(problem.rows))[:_SAMPLE_ROWS]
    gaps = OriginGaps(problem.origins, len(columns)) if problem and problem.origins else None
    duplicates = Duplicates(table, problem)
    constant: list[str] = []
    leaking: list[Column] = []
    named = [*target_names(roles)[:1], *filter(None, [roles.time])]
    targets = [table.by_name[name] for name in named if table.by_name[name].type == "numeric"]
    codes = {column.name: codes_in(table.numbers(column), 1) for column in targets}
    if roles.origin and table.by_name[roles.origin].type == "numeric":
        # A high number, such as 99, may well name an origin.
        of_origin = codes_in(table.numbers(table.by_name[roles.origin]), 1)
        codes[roles.origin] = {code: rows for code, rows in of_origin.items() if code < 0}

    for block, values in blocks_of(table, [column for column in columns if column.feature or column.type == "numeric"]):
        if problem is not None and len(problem.rows) != table.rows:
            values = values[:, problem.rows]
        numeric = np.array([column.type == "numeric" for column in block])
        used = np.array([column.feature for column in block])
        if problem is not None and sample is not None:
            is_leak = giving_away(values[:, sample], ~numeric, problem.subset(sample), len(columns))
            leaking += [block[index] for index in np.flatnonzero(is_leak).tolist()]
        features = [column for column in block if column.feature]
        values = values if used.all() else values[used]
        lowest = np.fmin.reduce(values, axis=1)
        highest = np.fmax.reduce(values, axis=1)
        constant += [column.name for column, varies in zip(features, lowest < highest, strict=True) if not varies]
        for index in np.flatnonzero(may_hold_codes(lowest, highest) & numeric[used]).tolist():
            codes[features[index].name] = codes_in(values[index], len(columns))
        duplicates.see(values)
        if gaps is not None:
            gaps.see(features, values)

    yield from _leaks(leaking)
    yield from code_notices(table, roles, codes, missing)
    if constant:
        message = f"These columns have at most one value, and tell nothing: {listed(constant, 30)}."
        yield Notice(code="constant_columns", message=message, remedy={"exclude": constant})
    if gaps is not None:
        yield from gaps.notices()
    if any(column.feature for column in columns):
        yield from duplicates.notices()


def _infinite(table: Table, columns: Sequence[Column]) -> Iterator[Notice]:
    first_rows = {column.name: column.first_infinite_row for column in columns if column.first_infinite_row is not None}
    if first_rows:
        places = "; ".join(f"{name}, {table.lines.place([row])}" for name, row in list(first_rows.items())[:5])
        message = f"Infinite values cannot be trained on; the first are in {places}. Exclude those columns, or upload"
        remedy = {"missing": {"*": ["inf", "-inf"]}}
        yield Notice(code="infinite_values", message=message + ' with missing={"*": ["inf", "-inf"]}.', remedy=remedy)


def _leaks(leaking: Sequence[Column]) -> Iterator[Notice]:
    for feature, advice in (
        (True, "If it is known only once the answer is, exclude it: every score would be too good."),
        (False, "It is already left out of the features. Keep it so."),
    ):
        if names := [column.name for column in leaking if column.feature == feature]:
            message = f"The column {listed(names)} alone gives the target away. {advice}"
            yield Notice(code="label_leak", message=message, remedy={"exclude": names})
