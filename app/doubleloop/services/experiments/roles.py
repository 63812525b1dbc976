"""The roles of a dataset's columns in one experiment: the upload's, with what the entry changes."""

from doubleloop.experiment.spec import DatasetEntry
from doubleloop.spec.roles import Roles, columns_beside_target, role_names, target_names
from doubleloop.tasks import TASKS

# For these, null leaves the upload's. Any other role it takes away.
_LASTING = ("target", "exclude", "positive", "task", "time")


def overridden(uploaded: Roles, entry: DatasetEntry) -> Roles:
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
