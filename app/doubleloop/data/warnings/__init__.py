"""Warn of what would spoil a result, before any time is spent. One file a subject."""

from collections.abc import Mapping
from typing import Any

from doubleloop.data.table import Table
from doubleloop.data.warnings import labels, origins, values
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, role_names
from doubleloop.tasks.problem import Problem


def warnings_about(table: Table, roles: Roles, problem: Problem | None) -> list[Notice]:
    """Those that depend on the roles of the columns. `problem` is None where no target is named."""
    taken = {*role_names(roles), *(roles.exclude or ())}
    free = [column for column in table.columns if column.name not in taken]
    # Their fronts may still name the subjects.
    identifiers = [table.by_name[roles.sample_id]] if roles.sample_id and roles.sample_id != roles.origin else []
    return [
        *values.of_values(table, roles, free, problem),
        *labels.of_categories(table, free),
        *origins.of_origins(table, roles, free + identifiers, problem),
        *(labels.of_labels(roles, problem) if problem else ()),
    ]


def with_whole_remedy(notice: Notice, given: Mapping[str, Any]) -> Notice:
    """With the fields that the upload gave merged into the remedy, so that it can replace them."""
    if notice.remedy is None:
        return notice
    return notice.model_copy(update={"remedy": {k: _merged(given.get(k), v) for k, v in notice.remedy.items()}})


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return list(dict.fromkeys([*old, *new])) if isinstance(old, list) and isinstance(new, list) else new
