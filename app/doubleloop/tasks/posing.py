"""Make a learning problem of a table and the roles of its columns."""

from dataclasses import replace

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.data.sample_ids import sample_ids
from doubleloop.data.table import Coded, Column, Table
from doubleloop.errors import Invalid, Path, quoted
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import MOST_INFERRED_CLASSES
from doubleloop.spec.roles import Roles, role_names, target_names
from doubleloop.tasks import CLASSIFICATION, MULTILABEL, REGRESSION, SURVIVAL, TASKS
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.weights import weighted

_REAL_CODE = 'If a code such as NA is a real name there, upload with not_missing="NA".'


def check_columns(table: Table, roles: Roles) -> None:
    """Refuses roles that name no column of the table, or that contradict each other."""
    targets = target_names(roles)
    for index, name in enumerate(targets):
        path: Path = ("target",) if isinstance(roles.target, str) else ("target", index)
        table.column(name, path)
        if name in targets[:index]:
            raise Invalid.at(path, f"The target {quoted(name)} is named twice. Keep one.")
    for index, name in enumerate(roles.exclude or ()):
        table.column(name, ("exclude", index))
    if roles.origin is not None:
        table.column(roles.origin, "origin")
        if roles.origin in targets:
            raise Invalid.at("origin", "The origin cannot be the target. Name the column that tells whose row it is.")
    if roles.sample_id is not None:
        if roles.sample_id in targets:
            raise Invalid.at("sample_id", "The identifier cannot be the target. Name the column that names each row.")
        sample_ids(table, roles.sample_id)
    for role in ("time", "entry", "row_weight"):
        if (named := getattr(roles, role)) is not None:
            table.column(named, role)
            if role_names(roles).count(named) > 1:
                raise Invalid.at(role, f"{quoted(named)} has another role already. Name a column of its own.")
    for role, words in (("horizon", "A horizon"), ("competing", "A competing event"), ("entry", "Late entry")):
        if roles.time is None and getattr(roles, role):
            raise Invalid.at(role, f"{words} is for survival. Name the column of times in time, or leave it out.")
    if roles.time is not None and roles.task and "time" not in TASKS[roles.task].special_roles:
        raise Invalid.at("time", f'{roles.task} takes no time. Leave it out, or set task to "survival".')
    for role in ("origin", "target"):
        separator = getattr(roles, f"{role}_separator")
        if separator is not None and not isinstance(getattr(roles, role), str):
            raise Invalid.at(f"{role}_separator", f"There is no one {role} to cut. Name its column in {role}.")
        if separator is None and getattr(roles, f"{role}_parts") is not None:
            raise Invalid.at(f"{role}_parts", f"Nothing says where the parts end. Give {role}_separator too.")
    has_no_classes = roles.time or (roles.task and "target_separator" not in TASKS[roles.task].special_roles)
    if roles.target_separator is not None and has_no_classes:
        raise Invalid.at("target_separator", "Only classes can be cut from a name. Leave task out.")


def pose(table: Table, roles: Roles) -> Problem:
    """The problem that these roles make of the table."""
    check_columns(table, roles)
    targets = [table.by_name[name] for name in target_names(roles)]
    if not targets:
        raise Invalid.at("target", "No target is named. Name the column to predict.")
    task, notices = (TASKS[roles.task], []) if roles.task else _infer_task(table, targets, roles)
    task.check_target_count(len(targets))
    problem = task.encode(table, targets, roles)
    if len(problem.rows) + len(problem.never_at_risk) < table.rows:
        dropped = np.setdiff1d(np.arange(table.rows), np.append(problem.rows, problem.never_at_risk))
        lack = "no target" if problem.times is None else "no target or no time"
        lack += " or no entry" if roles.entry else ""
        message = f"{_rows_have(len(dropped))} {lack}, and so no part in any split: {table.lines.place(dropped, 8)}."
        if targets[0].type != "numeric":
            message += f" {_REAL_CODE}"
        notices.append(Notice(code="missing_target", message=message))
    problem = weighted(problem, table, roles.row_weight)
    taken = {*role_names(roles), *(roles.exclude or ())}
    features = [column for column in table.columns if column.feature and column.name not in taken]
    origins = origins_of(table, roles, problem.rows)
    return replace(problem, origins=origins, features=features, notices=notices + problem.notices)


def _infer_task(table: Table, targets: list[Column], roles: Roles) -> tuple[Task, list[Notice]]:
    if roles.time is not None:
        return SURVIVAL, []
    if len(targets) > 1:
        return MULTILABEL, []
    if targets[0].type != "numeric" or roles.target_separator:
        return CLASSIFICATION, []
    values = table.numbers(targets[0])
    distinct = np.unique(values[np.isfinite(values)])
    whole = bool(np.all(distinct == np.round(distinct)))
    are_classes = whole and len(distinct) <= MOST_INFERRED_CLASSES
    task = CLASSIFICATION if are_classes else REGRESSION
    other = REGRESSION if are_classes else CLASSIFICATION
    is_in_doubt = 10 < len(distinct) <= 100 if whole else len(distinct) <= 10
    if not is_in_doubt:
        return task, []
    numbers = "whole numbers" if whole else "numbers"
    message = (
        f"The target {quoted(targets[0].name)} holds {len(distinct)} distinct {numbers}, and is taken "
        f'as {task.name}. Set task to "{task.name}" to confirm that, or to "{other.name}".'
    )
    return task, [Notice(code="ambiguous_task", message=message, remedy={"task": task.name})]


def _rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count} rows have"


def origins_of(table: Table, roles: Roles, rows: Ints) -> Coded | None:
    """The origin of each of these rows, if the roles name one. Raises Invalid if a row has none."""
    if roles.origin is None:
        return None
    origins = table.cut(
        table.by_name[roles.origin], roles.origin_separator, roles.origin_parts, "origin_separator", rows
    )
    unplaced = rows[origins.codes < 0]
    if len(unplaced):
        raise Invalid.at(
            "origin",
            f"{_rows_have(len(unplaced))} no {quoted(roles.origin)}: {table.lines.place(unplaced, 8)}. They could "
            f"belong to any origin, and so leak. Fill them in, or remove those rows. {_REAL_CODE}",
        )
    return origins
