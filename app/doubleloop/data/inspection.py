"""Read a file and describe it: in a process of its own, unless it is a small plain table.

That process may crash, hang or swell on a damaged file without harm to the service, and holds no lock of the service's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from doubleloop.apart import Crashed, call_apart
from doubleloop.data.profile import preview_of, profile_of
from doubleloop.data.readers import binary_format, text_format
from doubleloop.data.readers.unpack import is_packed
from doubleloop.data.reading import Reading, read_table
from doubleloop.data.sheet import Source, unreadable
from doubleloop.data.start_stop import subject_column
from doubleloop.data.table import Table
from doubleloop.data.warnings import warnings_about
from doubleloop.errors import Invalid, listed
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles, role_names, target_names
from doubleloop.tasks.posing import check_columns, pose
from doubleloop.tasks.problem import Problem

_SMALL_BYTES = 200_000
_COLUMNS_SHOWN = 100


@dataclass(frozen=True)
class Inspection:
    """All that is learned from a file: its typed table, what the roles make of it, and the warnings."""

    reading: Reading
    # What the roles come to: the task, the classes and so on; and the preview and profile.
    findings: dict[str, Any]
    # The warnings that depend on the roles.
    role_notices: list[Notice]


def inspect(source: Source, roles: Roles) -> Inspection:
    """Read and describe a file. Raises TooLarge if that passes the limit on time or memory."""
    small = source.path.stat().st_size <= _SMALL_BYTES and source.options.format in (None, "delimited")
    if small and not is_packed(source) and not binary_format(source.path) and text_format(source.path) == "delimited":
        return inspect_here(source, roles)
    seconds = source.limits.seconds
    memory_bytes = source.limits.memory_bytes
    try:
        return call_apart(partial(inspect_here, source, roles), seconds, memory_bytes, "Upload less, or as CSV.")
    except Crashed:
        raise unreadable("The file is damaged in a way that stopped its reader. Save it again, or as CSV.") from None


def inspect_here(source: Source, roles: Roles) -> Inspection:
    """Read and describe a file in this process, with no limit on time or memory."""
    unread = replace(source, read_as=dict(source.read_as), notices=list(source.notices))
    reading = read_table(source)
    if roles.target and roles.entry and not source.options.merge_rows_by:
        with reading.table() as table:
            subjects = subject_column(table, roles, pose(table, roles))
        if subjects:
            source = replace(unread, options=source.options.model_copy(update={"merge_rows_by": subjects}))
            reading = read_table(source)
    return inspect_table(reading, roles, source.goes_on_after)


def inspect_table(reading: Reading, roles: Roles, goes_on_after: Sequence[str] = ()) -> Inspection:
    """Describe a typed table. `goes_on_after` holds the target's labels after which some follow-up went on."""
    with reading.table() as table:
        check_columns(table, roles)
        problem = pose(table, roles) if roles.target else None
        named = [table.by_name[name] for name in role_names(roles)]
        shown = list(dict.fromkeys([*table.columns[:_COLUMNS_SHOWN], *named[:_COLUMNS_SHOWN]]))
        findings: dict[str, Any] = {"classes": None, "origins": None, "preview": preview_of(table, shown).model_dump()}
        findings["profile"] = [profile_of(table, column).model_dump() for column in shown]
        if problem is not None:
            _refuse_recurrences(goes_on_after, problem)
            findings |= {
                "task": problem.task.name,
                "positive": problem.positive_label or roles.positive,
                "classes": dict(zip(problem.classes, problem.class_counts().tolist(), strict=True)) or None,
                "origins": len(problem.origins.levels) if problem.origins else None,
                "survival": event_counts(table, roles, problem),
            }
        notices = warnings_about(table, roles, problem, reading.read_as)
        return Inspection(reading, findings, (problem.notices if problem else []) + notices)


def _refuse_recurrences(goes_on_after: Sequence[str], problem: Problem) -> None:
    if events := [label for label in goes_on_after if label in (problem.event, *problem.competing)]:
        cause = f"Follow-up goes on after the event {listed(events)}."
        raise Invalid.at("entry", f"{cause} Keep each subject's rows up to its first, or name the event in positive.")


def event_counts(table: Table, roles: Roles, problem: Problem) -> dict[str, Any] | None:
    """How a survival target is read, and the number of rows of each kind. None for any other target."""
    if problem.event is None:
        return None
    levels = table.labels(table.by_name[target_names(roles)[0]]).levels
    censored, events, competing = np.bincount(problem.task.strata(problem.y), minlength=3).tolist()
    counts = {
        "event": problem.event,
        "events": events,
        "censored_values": [level for level in levels if level not in (problem.event, *problem.competing)],
        "censored": censored,
    }
    return (
        counts | {"competing_values": list(problem.competing), "competing": competing} if problem.competing else counts
    )
