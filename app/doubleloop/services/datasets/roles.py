"""Change the roles of a stored dataset's columns, as an experiment's entry or a derivation does."""

from collections.abc import Collection

from doubleloop.data.start_stop import subject_column
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, columns_beside_target, role_names, target_names
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Problem

# For these, null leaves the upload's. Any other role it takes away.
_LASTING = ("target", "exclude", "positive", "task", "time")


def overridden(uploaded: Roles, entry: Roles) -> Roles:
    """The upload's roles with the entry's changes.

    What was said of one column does not carry over to another, and a column that loses its role is no feature.
    """
    given = {name: getattr(entry, name) for name in Roles.model_fields if name in entry.model_fields_set}
    changes = {name: value for name, value in given.items() if value is not None or name not in _LASTING}
    roles = uploaded.model_copy(update=changes)
    task = TASKS[roles.task] if roles.task else None
    if target_names(roles) != target_names(uploaded) and uploaded.target is not None:
        roles.task = entry.task
        roles.positive = entry.positive
        roles.competing = entry.competing
        roles.time = entry.time
        roles.target_separator = entry.target_separator
        roles.target_parts = entry.target_parts
    elif entry.time and not uploaded.time:
        roles.task = entry.task
    elif task and "time" not in task.special_roles:
        roles.time = entry.time
        roles.positive = roles.positive if "positive" in task.special_roles else entry.positive
    if roles.time != uploaded.time:
        roles.horizon = entry.horizon
    # Rows enter when they do, whichever outcome is timed. To drop that unasked would bias every risk.
    if roles.time is None:
        roles.entry = entry.entry
        roles.competing = entry.competing
    if roles.origin != uploaded.origin:
        roles.origin_separator = entry.origin_separator
        roles.origin_parts = entry.origin_parts
    elif roles.origin_separator != uploaded.origin_separator:
        roles.origin_parts = entry.origin_parts
    if roles.target_separator != uploaded.target_separator:
        roles.target_parts = entry.target_parts
    former = columns_beside_target(uploaded)
    excluded = roles.exclude or []
    roles.exclude = excluded + [name for name in former if name not in (*role_names(roles), *excluded)]
    return roles


def check_entry(table: Table, roles: Roles, problem: Problem) -> None:
    """Raises Invalid if a new column of late entry shows the rows to be intervals, which only an upload can join."""
    if subjects := subject_column(table, roles, problem):
        cause = f"The rows of one {quoted(subjects)} are intervals of its follow-up, which only an upload can join."
        raise Invalid.at("entry", f"{cause} Upload the file again with this entry.")


def of_former_target(uploaded: Roles, features: Collection[str]) -> list[Notice]:
    """The warning that the upload's target is now among the features."""
    for name in target_names(uploaded):
        if name in features:
            message = f"The upload's target {quoted(name)} is a feature here. If it should not be, exclude it."
            return [Notice(code="target_as_feature", message=message)]
    return []
