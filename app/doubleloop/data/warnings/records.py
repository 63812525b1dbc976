"""Warnings about one subject's data that are spread over several rows: by form, or by interval of follow-up."""

from collections.abc import Iterator, Sequence

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.merging import Records
from doubleloop.data.table import Column, Table
from doubleloop.data.warnings.blocks import numbers_or_codes
from doubleloop.errors import listed, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, target_names
from doubleloop.tasks.problem import Problem

_FEWEST_RECORDS = 10
_MOST_KEYS = 30
_MOST_COLUMNS = 200
_CHANCE = 1e-6


def split_records(table: Table, roles: Roles, problem: Problem) -> Iterator[Notice]:
    """A warning if rows lack features that another row of their record holds."""
    gappy = [column for column in problem.features if column.missing >= table.rows / 5][:_MOST_COLUMNS]
    if not gappy:
        return
    target = numbers_or_codes(table, table.by_name[target_names(roles)[0]])
    is_used = np.zeros(table.rows, bool)
    is_used[problem.rows] = True
    for key, records in record_keys(table, roles, np.arange(table.rows)):
        if records.differ(target).any():
            continue
        elsewhere = [column.name for column in gappy if _is_on_other_rows(table, column, records, is_used)]
        if elsewhere:
            message = (
                f"The data of one {quoted(key.name)} are spread over several rows: rows with a target lack "
                f"{listed(elsewhere)}, which other rows of theirs hold. No model sees those together, so scores are "
                "too low. To make one row of them, give the column in merge_rows_by."
            )
            yield Notice(code="split_records", message=message, remedy={"merge_rows_by": key.name})
            return


def _is_on_other_rows(table: Table, column: Column, records: Records, is_used: Array) -> bool:
    values = numbers_or_codes(table, column)
    known = records.count_known(values)
    is_gap = (is_used & np.isnan(values))[records.rows]
    fillable = is_gap & np.repeat(known > 0, records.sizes)
    # A measurement that is repeated, and that some visits missed, is no such column.
    is_repeated = records.count_known(np.where(is_used, values, np.nan)) > 1
    return bool(fillable.sum() >= 0.3 * is_used.sum() and is_repeated.mean() <= 0.05)


def intervals(table: Table, roles: Roles, problem: Problem) -> Iterator[Notice]:
    """A warning if a survival table has a row for each interval of a subject's follow-up."""
    times = table.numbers(table.by_name[str(roles.time)])
    events = np.full(table.rows, np.nan)
    events[problem.rows] = problem.y[:, 0]
    for key, records in record_keys(table, roles, problem.rows, times):
        earlier, later = records.successive()
        if np.mean(times[later] > times[earlier]) < 0.9:
            continue
        # Only a subject's last row can end in the event, whichever value is taken for that.
        is_uniform = np.ptp(events[earlier]) == 0
        by_chance = np.mean(problem.y[:, 0] == events[earlier[0]]) ** len(earlier)
        starts = _column_of_starts(table, times[earlier], later)
        if not ((is_uniform and by_chance < _CHANCE) or starts):
            continue
        taken_as = "a subject of its own" if roles.entry else "a subject followed from time 0"
        message = (
            f"Each {quoted(key.name)} seems to have a row for each interval of its follow-up. Every row is taken as "
            f"{taken_as}, so the {len(problem.y):,} rows give wrong scores and risks for the "
            f"{len(records.starts):,} subjects. "
        )
        if is_uniform:
            message += "To keep each one's first features and last outcome, give the column in merge_rows_by."
        else:
            message += "Keep one row for each, with its first features and the time to its first event."
        remedy = {"merge_rows_by": key.name} if is_uniform else None
        if remedy and starts and table.numbers(starts)[records.rows[records.starts]].any():
            message += f" Some are first seen after time 0, so give {quoted(starts.name)} in entry too."
            remedy["entry"] = starts.name
        yield Notice(code="follow_up_intervals", message=message, remedy=remedy)
        return


def _column_of_starts(table: Table, ends: Floats, following: Ints) -> Column | None:
    """Any column that holds, in the following rows, the times at which the rows before them ended."""
    numeric = [column for column in table.columns if column.type == "numeric"][:_MOST_COLUMNS]
    holding = (column for column in numeric if np.mean(table.numbers(column)[following] == ends) >= 0.9)
    return next(holding, None) if len(np.unique(ends)) > 1 else None


def record_keys(
    table: Table, roles: Roles, rows: Ints, times: Floats | None = None
) -> Iterator[tuple[Column, Records]]:
    """The columns that could tell whose row it is, each with its records. The origin comes first."""
    origin: Sequence[Column] = [table.by_name[roles.origin]] if roles.origin else []
    of_outcome = (*target_names(roles), roles.time, roles.entry)
    others = [column for column in table.columns[:_MOST_KEYS] if column.name not in of_outcome]
    candidates = []
    for column in dict.fromkeys([*origin, *others]):
        keys = numbers_or_codes(table, column)
        if column.type == "date" or not np.isfinite(keys[rows]).all() or np.any(keys[rows] % 1):
            continue
        count = len(np.unique(keys[rows]))
        if _FEWEST_RECORDS <= count <= len(rows) - _FEWEST_RECORDS:
            candidates.append((column, keys, count))
    # A coarser column, such as an age, joins different subjects.
    candidates.sort(key=lambda candidate: (candidate[0] not in origin, -candidate[2]))
    for column, keys, _ in candidates:
        yield column, Records.of(keys, rows, times)
