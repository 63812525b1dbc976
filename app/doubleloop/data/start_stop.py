"""Find rows of start and stop times. With `entry`, each would be taken for a subject who came late."""

import numpy as np

from doubleloop.data.merging import Records
from doubleloop.data.table import Table
from doubleloop.data.warnings.blocks import numbers_or_codes
from doubleloop.data.warnings.records import record_keys
from doubleloop.spec.roles import Roles
from doubleloop.tasks.problem import Problem

# Of the rows that follow another of their subject, the share that start just where it stopped.
_MOST_JOIN_UP = 0.8


def subject_column(table: Table, roles: Roles, problem: Problem) -> str | None:
    """The column that tells whose interval a row is, if the rows' entries show them to be intervals."""
    if roles.entry is None:
        return None
    starts = table.numbers(table.by_name[roles.entry])
    stops = table.numbers(table.by_name[str(roles.time)])
    keys = [(column.name, records) for column, records in record_keys(table, roles, problem.rows, stops)]
    if roles.origin is not None:
        # However few of them have several rows.
        origins = numbers_or_codes(table, table.by_name[roles.origin])
        keys.insert(0, (roles.origin, Records.of(origins, problem.rows, stops)))
    for name, records in keys:
        earlier, later = records.successive()
        if len(later) and np.mean(starts[later] == stops[earlier]) >= _MOST_JOIN_UP:
            return name
    return None
