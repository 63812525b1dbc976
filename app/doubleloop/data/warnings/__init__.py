"""Warn of what would spoil a result, before any time is spent. One file a subject."""

from collections.abc import Mapping, Sequence
from typing import Any

from doubleloop.data.options import used_up_by
from doubleloop.data.table import Column, Table
from doubleloop.data.warnings import follow_up, labels, origins, records, units, values
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, role_names
from doubleloop.tasks.problem import Problem

# Raised when checks are added, so that an experiment applies them to a dataset that was stored without.
CHECKS = 1
# For each cause, the warnings that follow from it, and whose advice would be the wrong cure.
_SYMPTOMS = {
    "split_records": ("constant_columns", "lone_origins", "undeclared_origin"),
    "follow_up_intervals": ("undeclared_origin",),
    "times_missing_by_outcome": ("constant_columns",),
}


def warnings_about(
    table: Table, roles: Roles, problem: Problem | None, read_as: Mapping[str, Any] | None = None
) -> list[Notice]:
    """The warnings that depend on the roles of the columns.

    `problem` is None where no target is named, and `read_as` says how the table was read.
    """
    read_as = read_as or {}
    taken = {*role_names(roles), *(roles.exclude or ()), *used_up_by(read_as)}
    free = [column for column in table.columns if column.name not in taken]
    # Their fronts may still name the subjects.
    identifiers = [table.by_name[roles.sample_id]] if roles.sample_id and roles.sample_id != roles.origin else []
    of_structure = _of_structure(table, roles, free, problem) if problem and len(problem.y) else []
    explained = {symptom for notice in of_structure for symptom in _SYMPTOMS.get(notice.code, ())}
    if roles.origin == read_as.get("merge_rows_by"):
        explained.add("lone_origins")
    notices = [
        *of_structure,
        *values.of_values(table, roles, free, problem, read_as.get("missing") or {}),
        *labels.of_categories(table, free),
        *origins.of_origins(table, roles, free + identifiers, problem),
        *(labels.of_labels(roles, problem) if problem else ()),
    ]
    return [notice for notice in notices if notice.code not in explained]


def _of_structure(table: Table, roles: Roles, free: Sequence[Column], problem: Problem) -> list[Notice]:
    notices = list(records.split_records(table, roles, problem))
    if problem.times is not None:
        notices += follow_up.lacking_times(table, roles, problem)
        misread = [*follow_up.calendar_time(table, roles, free, problem), *records.intervals(table, roles, problem)]
        # A start resembles its end too, and is no other outcome.
        notices += misread or follow_up.other_outcomes(table, roles, problem)
    return [*notices, *units.mixed_units(table, roles, problem)]


def with_whole_remedy(notice: Notice, given: Mapping[str, Any]) -> Notice:
    """The notice with the upload's own fields merged into its remedy, so that the remedy can replace them."""
    if notice.remedy is None:
        return notice
    return notice.model_copy(update={"remedy": {k: _merged(given.get(k), v) for k, v in notice.remedy.items()}})


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return list(dict.fromkeys([*old, *new])) if isinstance(old, list) and isinstance(new, list) else new
