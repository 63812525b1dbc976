"""A table and the roles of its columns make a learning problem."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Coded, Column, Table
from doubleloop.errors import Invalid, Path, listed, quoted, unknown
from doubleloop.spec.base import Notice, Task
from doubleloop.spec.labels import MOST_INFERRED_CLASSES, infer_positive, label_among
from doubleloop.spec.roles import Roles, front_of, target_names

MAX_CLASSES = 1000
_REAL_CODE = 'If a code such as NA is a real name there, upload with not_missing="NA".'


@dataclass(frozen=True)
class Problem:
    """Arrays here hold only the rows that have a target. A *position* indexes them, and `rows` maps it back."""

    task: Task
    # Class codes; or values; or, for multi-label, a 0/1 column a label.
    y: Array
    classes: list[str]
    rows: Ints
    positive: int | None = None
    origins: Coded | None = None
    features: list[Column] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    @property
    def positive_label(self) -> str | None:
        return None if self.positive is None else self.classes[self.positive]

    @property
    def groups(self) -> Ints | None:
        return None if self.origins is None else self.origins.codes

    @property
    def numeric(self) -> list[Column]:
        return [column for column in self.features if column.type == "numeric"]

    @property
    def categorical(self) -> list[Column]:
        return [column for column in self.features if column.type != "numeric"]

    def fingerprint(self) -> str:
        """Of all that gives stored positions and class codes their meaning."""
        names = [self.task, self.classes, self.positive, self.origins and self.origins.levels]
        hasher = hashlib.sha256(json.dumps([*names, [column.name for column in self.features]]).encode())
        for array in (self.rows, self.y, self.groups):
            hasher.update(b"" if array is None else array.astype("<f8").tobytes())
        return hasher.hexdigest()

    def named(self, value: Any) -> str | float | list[str]:
        """One row's target, true or predicted, as results show it."""
        if self.task == "multilabel":
            return [self.classes[code] for code in np.flatnonzero(value)]
        return float(value) if self.task == "regression" else self.classes[int(value)]

    def subset(self, positions: Ints) -> "Problem":
        origins = self.origins and Coded(self.origins.codes[positions], self.origins.levels)
        return replace(self, y=self.y[positions], rows=self.rows[positions], origins=origins)

    def class_counts(self, positions: Ints | slice = slice(None)) -> Ints:
        if self.task == "regression":
            return np.zeros(0, int)
        y = self.y[positions]
        return np.asarray(y.sum(axis=0)) if y.ndim == 2 else np.bincount(y, minlength=len(self.classes))

    def origin_names(self, positions: Ints | slice = slice(None)) -> list[str]:
        if self.origins is None:
            return []
        return [self.origins.levels[code] for code in np.unique(self.origins.codes[positions])]

    def independent_count(self) -> int:
        """The number of things that a split can place: origins, or else rows."""
        return len(self.y) if self.groups is None else len(np.unique(self.groups))

    def independent_class_counts(self) -> Ints:
        if self.groups is None or self.task == "regression":
            return self.class_counts()
        rows, classes = np.nonzero(self.y) if self.y.ndim == 2 else (np.arange(len(self.y)), self.y)
        pairs = np.unique(self.groups[rows].astype(np.int64) * len(self.classes) + classes)
        return np.bincount(pairs % len(self.classes), minlength=len(self.classes))


@dataclass(frozen=True)
class Features:
    """Numeric columns, and then the codes of categorical ones. NaN is missing in both."""

    matrix: Floats
    numeric: int
    needs_imputing: bool
    levels: list[list[str]] = field(default_factory=list)


def check_columns(table: Table, roles: Roles) -> None:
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
    for role in ("origin", "target"):
        separator = getattr(roles, f"{role}_separator")
        if separator is not None and not isinstance(getattr(roles, role), str):
            raise Invalid.at(f"{role}_separator", f"There is no one {role} to cut. Name its column in {role}.")
        if separator is None and getattr(roles, f"{role}_parts") is not None:
            raise Invalid.at(f"{role}_parts", f"Nothing says where the parts end. Give {role}_separator too.")
    if roles.target_separator is not None and roles.task not in (None, "classification"):
        raise Invalid.at("target_separator", "Only classes can be cut from a name. Leave task out.")


def pose(table: Table, roles: Roles) -> Problem:
    check_columns(table, roles)
    targets = [table.by_name[name] for name in target_names(roles)]
    if not targets:
        raise Invalid.at("target", "No target is named. Name the column to predict.")
    task, notices = _task(table, targets, "classification" if roles.target_separator else roles.task)
    problem = {"classification": _classes, "regression": _values, "multilabel": _labels}[task](table, targets, roles)
    if len(problem.rows) < table.rows:
        dropped = np.setdiff1d(np.arange(table.rows), problem.rows)
        message = f"{_rows_have(len(dropped))} no target, and so take no part: {table.lines.place(dropped, 8)}."
        message += f" {_REAL_CODE}" * (targets[0].type != "numeric")
        notices.append(Notice(code="missing_target", message=message))
    taken = {*target_names(roles), roles.origin, *(roles.exclude or ())}
    features = [column for column in table.columns if column.feature and column.name not in taken]
    return replace(problem, origins=_origins(table, roles, problem.rows), features=features, notices=notices)


def features_of(table: Table, problem: Problem) -> Features:
    table = table.holding(problem.features)
    numeric, categorical = problem.numeric, [table.coded(column) for column in problem.categorical]
    matrix = np.empty((len(problem.rows), len(problem.features)))
    for index, column in enumerate(numeric):
        matrix[:, index] = table.numbers(column)[problem.rows]
    for index, coded in enumerate(categorical, len(numeric)):
        matrix[:, index] = coded.as_numbers()[problem.rows]
    return Features(
        matrix, len(numeric), any(column.missing for column in numeric), [coded.levels for coded in categorical]
    )


def _task(table: Table, targets: list[Column], given: Task | None) -> tuple[Task, list[Notice]]:
    if len(targets) > 1:
        if given not in (None, "multilabel"):
            raise Invalid.at("task", f'{given} takes one target. Name one, or set task to "multilabel".')
        return "multilabel", []
    if given == "multilabel":
        raise Invalid.at("target", "A multi-label task needs two or more targets. Name each label's column.")
    if given or targets[0].type != "numeric":
        return given or "classification", []
    values = table.numbers(targets[0])
    distinct = np.unique(values[np.isfinite(values)])
    whole = bool(np.all(distinct == np.round(distinct)))
    task: Task = "classification" if whole and len(distinct) <= MOST_INFERRED_CLASSES else "regression"
    if not (10 < len(distinct) <= 100 if whole else len(distinct) <= 10):
        return task, []
    other = "regression" if task == "classification" else "classification"
    message = (
        f"The target {quoted(targets[0].name)} holds {len(distinct)} distinct {'whole ' * whole}numbers, and is taken "
        f'as {task}. Set task to "{task}" to confirm that, or to "{other}".'
    )
    return task, [Notice(code="ambiguous_task", message=message, remedy={"task": task})]


def _rows_have(count: int) -> str:
    return "1 row has" if count == 1 else f"{count} rows have"


def _refuse_infinite(table: Table, column: Column) -> None:
    if column.first_infinite_row is not None:
        where = f"The target {quoted(column.name)} is infinite in {table.lines.place([column.first_infinite_row])}."
        raise Invalid.at("target", f"{where} Correct the value, or leave the cell empty.")


def _classes(table: Table, targets: list[Column], roles: Roles) -> Problem:
    _refuse_infinite(table, targets[0])
    labels = _cut(table, table.labels(targets[0]), "target", roles.target_separator, roles.target_parts)
    if len(labels.levels) > MAX_CLASSES:
        raise Invalid.at(
            "target",
            f"{quoted(targets[0].name)} has {len(labels.levels):,} distinct values, and the limit is {MAX_CLASSES:,} "
            'classes. Name another target, cut it with target_separator, or set task to "regression".',
        )
    positive = infer_positive(labels.levels) if roles.positive is None else label_among(roles.positive, labels.levels)
    if positive is not None and positive not in labels.levels:
        raise Invalid.at("positive", unknown("class", positive, labels.levels))
    if positive is not None and len(labels.levels) != 2:
        raise Invalid.at("positive", f"positive is for two classes, and there are {len(labels.levels)}. Leave it out.")
    rows = np.flatnonzero(labels.codes >= 0)
    code = None if positive is None else labels.levels.index(positive)
    return Problem("classification", labels.codes[rows].astype(np.intp), labels.levels, rows, code)


def _values(table: Table, targets: list[Column], roles: Roles) -> Problem:
    if targets[0].type != "numeric":
        raise Invalid.at("task", f"Regression needs numbers, and {quoted(targets[0].name)} is text. Leave task out.")
    if roles.positive is not None:
        raise Invalid.at("positive", 'Regression has no classes. Leave positive out, or set task to "classification".')
    _refuse_infinite(table, targets[0])
    values = table.numbers(targets[0])
    rows = np.flatnonzero(~np.isnan(values))
    return Problem("regression", values[rows], [], rows)


def _labels(table: Table, targets: list[Column], roles: Roles) -> Problem:
    y = np.empty((table.rows, len(targets)), np.int8)
    for index, column in enumerate(targets):
        labels = table.labels(column)
        present = label_among(roles.positive, labels.levels) if roles.positive else infer_positive(labels.levels)
        if present is None and len(labels.levels) == 1:
            present = {"0": "1", "false": "true", "no": "yes"}.get(labels.levels[0].lower())
            present = present or (labels.levels[0] if labels.levels[0].lower() in ("1", "true", "yes") else None)
        if present is None or len(set(labels.levels) - {present}) > 1:
            raise Invalid.at(
                ("target", index),
                f"A label's column holds two values, such as 0 and 1, and {quoted(column.name)} holds "
                f"{listed(labels.levels)}. Recode it, or name the value that means present in positive.",
            )
        y[:, index] = np.array([*(level == present for level in labels.levels), -1])[labels.codes]
    rows = np.flatnonzero((y >= 0).all(axis=1))
    return Problem("multilabel", y[rows].astype(np.intp), [column.name for column in targets], rows)


def _origins(table: Table, roles: Roles, rows: Ints) -> Coded | None:
    if roles.origin is None:
        return None
    origins = table.labels(table.by_name[roles.origin]).take(rows)
    if len(unplaced := rows[origins.codes < 0]):
        raise Invalid.at(
            "origin",
            f"{_rows_have(len(unplaced))} no {quoted(roles.origin)}: {table.lines.place(unplaced, 8)}. They could "
            f"belong to any origin, and so leak. Fill them in, or remove those rows. {_REAL_CODE}",
        )
    return _cut(table, origins, "origin", roles.origin_separator, roles.origin_parts)


def _cut(table: Table, names: Coded, role: str, separator: str | None, parts: int | None) -> Coded:
    if separator is None:
        return names
    uncut = [name for name in names.levels if not front_of(name, separator, parts)]
    if uncut := uncut if any(separator in name for name in names.levels) else names.levels:
        raise Invalid.at(
            f"{role}_separator", f"Nothing stands before {separator!r} in {listed(uncut, 3)}. Name another separator."
        )
    return table.as_labels(names.relabel(lambda name: front_of(name, separator, parts)))
