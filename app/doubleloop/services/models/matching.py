"""Pose another dataset as a final model's own was posed. Columns, classes and categories are matched by name."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.data.values.missing import MissingCodes
from doubleloop.data.values.new_rows import RowReader, Value
from doubleloop.data.values.pandas_spellings import merge_unless_text
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models.fitted import frame_of
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import spelling_of
from doubleloop.spec.roles import Roles, outcome_names, target_names
from doubleloop.store.models import Dataset
from doubleloop.tasks.aggregation import mixed_origins
from doubleloop.tasks.posing import origins_of
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.weights import weighted


@dataclass(frozen=True)
class Matched:
    """The rows of another dataset that have a target, in a model's terms."""

    # With the model's classes and codes, whichever of them these rows have.
    problem: Problem
    x: pd.DataFrame
    # The origins that can be compared by name with those of the training rows.
    origin_names: list[str]
    notices: list[Notice]
    row_weight: str | None


def match(entry: Entry, dataset: Dataset, table: Table) -> Matched:
    """Raises Invalid, at `dataset`, if the table lacks what the model needs or holds a class that it never saw."""
    with _naming_lines(table):
        return _Matcher(entry, dataset, table).matched()


def features_in(entry: Entry, table: Table, decimal: str) -> tuple[pd.DataFrame, list[Notice]]:
    """Every row of a table as the model takes it, and the warnings. The table needs no target."""
    _require_features(entry, table)
    reader = RowReader(entry.dataset.description["read_as"] | {"decimal": decimal})
    with _naming_lines(table):
        return frame_of(entry, reader, lambda name: _values(table, name, entry.categories.get(name))), reader.notices


@contextmanager
def _naming_lines(table: Table) -> Iterator[None]:
    try:
        yield
    except Invalid as error:
        match error.faults[0].path:
            case ("rows", int(row), name):
                raise _refusal(
                    f"The model needs numbers in {quoted(name)}, and there is text in {table.lines.place([row])}. "
                    "Correct it, or upload the file with that text listed in missing."
                ) from None
        raise _refusal(str(error)) from None


class _Matcher:
    def __init__(self, entry: Entry, dataset: Dataset, table: Table) -> None:
        self._entry, self._table, self._uploaded = entry, table, Roles(**dataset.roles)
        self._read_as, self._warned = dataset.description["read_as"], dataset.description["warnings"]
        # The model's missing codes hold here too, but a decimal mark belongs to the file.
        self._reader = RowReader(entry.dataset.description["read_as"] | {"decimal": self._read_as["decimal"]})
        self._notices: list[Notice] = []

    def matched(self) -> Matched:
        entry, table, known = self._entry, self._table, self._entry.problem
        _require_features(entry, table)
        targets = self._targets()
        values = np.column_stack([self._target(index, name) for index, name in enumerate(targets + self._time())])
        if fault := known.task.why_invalid(values):
            raise _refusal(f"In {table.lines.place(fault[1])}, {fault[0]}. Correct that, or leave the cell empty.")
        rows = self._with_target(values)
        y = values[rows].reshape(len(rows), *known.y.shape[1:]).astype(known.y.dtype)
        # Intervals follow the upload's own origin, but rows are combined by the experiment's.
        own, inherited = self._origins(self._uploaded, rows), self._origins(entry.spec, rows)
        origins = (inherited or own) if known.aggregate else (own or inherited)
        problem = replace(known, y=y, rows=rows, origins=origins, weights=None, notices=[])
        problem = weighted(problem, table, self._row_weight)
        if known.aggregate:
            self._check_aggregate(problem)
        x = frame_of(entry, self._reader, lambda name: _values(table, name, entry.categories.get(name)))
        x = x.iloc[problem.rows].reset_index(drop=True)
        if infinite := [column.name for column in known.numeric if np.isinf(x[column.name]).any()]:
            raise _refusal(f"There are infinite values in {listed(infinite)}. Correct them, or leave the cells empty.")
        self._note_classes(problem)
        self._note_reading(targets)
        # Unseen categories are judged with the other shifts, which count the rows.
        read = [notice for notice in self._reader.notices if notice.code != "unseen_categories"]
        named = inherited or own
        return Matched(
            problem, x, named.levels if named else [], self._notices + problem.notices + read, self._row_weight
        )

    def _targets(self) -> list[str]:
        """The columns that hold the model's targets, in its order."""
        wanted, own = target_names(self._entry.spec), target_names(self._uploaded)
        if not (lacking := [name for name in wanted if name not in self._table.by_name]):
            if own and not set(wanted) <= set(own):
                message = f"The model predicts {listed(wanted)}, and is scored on that, not on the upload's target"
                self._warn("other_target", f"{message} {listed(own)}.")
            return wanted
        if len(wanted) > 1:
            raise _refusal(f"The model predicts labels that the dataset lacks: {listed(lacking)}. Add or rename them.")
        # A column that the model's own table has too is known to be something else.
        if len(own) != 1 or own[0] in self._entry.table.by_name:
            raise _refusal(
                f"The model predicts {quoted(wanted[0])}, and the dataset has no such column. If it is there under a "
                "new name, upload the file with that as its target. For rows without a target, ask for predictions."
            )
        self._warn(
            "other_target", f"The upload's target {quoted(own[0])} is taken for the model's {quoted(wanted[0])}."
        )
        return own

    def _time(self) -> list[str]:
        """The column that holds the target's time, if it has one."""
        wanted, own = self._entry.spec.time, self._uploaded.time
        if wanted is None or wanted in self._table.by_name:
            return [wanted] if wanted else []
        if own is None:
            raise _refusal(f"The dataset lacks the times, {quoted(wanted)}. Upload it with their column in time.")
        self._warn("other_target", f"The upload's time {quoted(own)} is taken for {quoted(wanted)}, in its units.")
        return [own]

    @cached_property
    def _row_weight(self) -> str | None:
        """The upload's column of weights, or else the experiment's."""
        name = self._uploaded.row_weight or self._entry.spec.row_weight
        if name is None or name in self._table.by_name:
            return name
        self._warn("unweighted", f"The dataset lacks the weights, {quoted(name)}, so its rows count alike.")
        return None

    def _target(self, index: int, name: str) -> Floats:
        """One target column as the model's task encodes it, with NaN for missing."""
        entry, spec, known = self._entry, self._entry.spec, self._entry.problem
        trained, (codes, are_codes) = outcome_names(spec)[index], known.task.outcomes(known.y)[index]
        if not are_codes:
            if np.isinf(values := self._reader.numbers(trained, _values(self._table, name))).any():
                raise _refusal(
                    f"The target {quoted(name)} has infinite values. Correct them, or leave the cells empty."
                )
            return values
        old = entry.table.cut(entry.table.by_name[trained], spec.target_separator, spec.target_parts, "", known.rows)
        encoded = np.empty(len(old.levels))
        encoded[old.codes] = codes
        cutting = self._uploaded if self._uploaded.target == name and self._uploaded.target_separator else spec
        new = self._table.labels(column := self._table.by_name[name])
        if not set(new.levels) <= set(old.levels) and _holds(new, cutting.target_separator):
            new = self._table.cut(column, cutting.target_separator, cutting.target_parts, "")
        levels = _respelled(new.levels, old.levels)
        gaps = MissingCodes.of_reading(entry.dataset.description["read_as"]).of(trained)
        meaning = dict.fromkeys(gaps, np.nan) | dict(zip(old.levels, encoded, strict=True))
        if unseen := [level for level in levels if level not in meaning]:
            raise _refusal(
                f"{quoted(name)} holds {listed(unseen)}, which the model never saw and cannot predict. It knows "
                f"{listed(old.levels)}. Rename the classes to match; or, to leave those rows out, upload the file "
                "with such values listed in missing."
            )
        return np.asarray(np.array([*(meaning[level] for level in levels), np.nan])[new.codes])

    def _with_target(self, values: Floats) -> Ints:
        lacks = np.isnan(values).any(axis=1)
        if lacks.all():
            raise _refusal("No row has a target, so nothing can be scored. For such rows, ask for predictions.")
        if len(dropped := np.flatnonzero(lacks)):
            counted = f"Left out for lack of a target, {len(dropped):,} of {len(values):,} rows"
            self._warn("missing_target", f"{counted}: {self._table.lines.place(dropped)}.")
        return np.flatnonzero(~lacks)

    def _origins(self, roles: Roles, rows: Ints) -> Coded | None:
        if roles.origin is None or roles.origin not in self._table.by_name:
            return None
        # One column is cut in one way: as the upload says, or else as the experiment did, unless it is cut already.
        labels = self._table.labels(self._table.by_name[roles.origin])
        if (labels.codes < 0).all():
            return None
        for cutting in (self._uploaded, self._entry.spec):
            if cutting.origin == roles.origin and _holds(labels, cutting.origin_separator):
                return origins_of(self._table, cutting, rows)
        return origins_of(self._table, Roles(origin=roles.origin), rows)

    def _check_aggregate(self, problem: Problem) -> None:
        cause = "The model is scored on one prediction for each origin"
        if problem.origins is None:
            raise _refusal(
                f"{cause}, and the dataset has no origins. Give it the column {quoted(self._entry.spec.origin)}, or "
                "upload it with the column that tells whose row it is in origin."
            )
        if mixed := mixed_origins(problem, problem.y):
            raise _refusal(f"{cause}, but the target differs within {listed(mixed, 5)}. Correct those rows.")
        if problem.weights is not None and (mixed := mixed_origins(problem, problem.weights)):
            raise _refusal(f"{cause}, but the weights differ within {listed(mixed, 5)}. Give its rows the same.")

    def _note_classes(self, problem: Problem) -> None:
        given, positive = self._uploaded.positive, problem.positive_label or self._entry.spec.positive
        if given and positive and _respelled([given], [positive]) != [positive]:
            message = f"The scores are for the model's positive class {quoted(positive)}, not the upload's"
            self._warn("other_positive", f"{message} {quoted(given)}.")
        if absent := [name for name, count in zip(problem.classes, problem.class_counts(), strict=True) if not count]:
            self._warn(
                "absent_classes", f"No row has {listed(absent)}, so the scores do not show how well it is found."
            )

    def _note_reading(self, targets: list[str]) -> None:
        """What the upload has read otherwise than the model's own did, and cannot be undone."""
        entry = self._entry
        named = entry.categories | dict.fromkeys(targets, entry.problem.classes)
        for name, levels in named.items():
            lost = [level for level in levels if level in self._read_as["missing_codes"]]
            if lost and self._table.by_name[name].missing:
                message = f"In {quoted(name)} the model knows {listed(lost)} as a value, but the upload read that as"
                self._warn("read_differently", f"{message} missing. Upload it with not_missing.", not_missing=lost)
        rule, own = (each.get("censored", "limit") for each in (entry.dataset.description["read_as"], self._read_as))
        if rule != own and any(warning["code"] == "censored_values" for warning in self._warned):
            message = f"Values such as <0.5 were read by the rule {quoted(own)}, and for the model by {quoted(rule)}."
            self._warn("read_differently", f"{message} Upload the file with that in censored.", censored=rule)

    def _warn(self, code: str, message: str, **remedy: object) -> None:
        self._notices.append(Notice(code=code, message=message, remedy=remedy or None))


def _require_features(entry: Entry, table: Table) -> None:
    if lacking := [column.name for column in entry.problem.features if column.name not in table.by_name]:
        raise _refusal(
            f"The model needs columns that the dataset lacks: {listed(lacking, 30)}. Rename them, or add them. "
            "A column may be empty, and is then filled in from the training rows."
        )


def _values(table: Table, name: str, categories: Sequence[str] | None = None) -> list[Value]:
    """A column's cells, as a request for predictions would give them."""
    column = table.by_name[name]
    if column.type != "numeric":
        coded = table.coded(column)
        levels: list[Value] = [*_respelled(coded.levels, categories or ()), None]
        return [levels[code] for code in coded.codes.tolist()]
    values = table.numbers(column)
    if categories and (merge_unless_text(categories) or np.isinf(values).any()) and not np.isnan(values).all():
        raise _refusal(
            f"{quoted(name)} was read as numbers, which do not tell the model's categories apart: "
            f'{listed(categories)}. Upload the file with its type as "categorical" in types.'
        )
    return list(np.where(np.isnan(values), np.array(None), values).tolist())


def _refusal(detail: str) -> Invalid:
    return Invalid.at("dataset", detail)


def _holds(labels: Coded, separator: str | None) -> bool:
    return separator is not None and any(separator in level for level in labels.levels)


def _respelled(levels: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each level as the known one that it stands for, where files differ only as 1.0 and 1, or TRUE and true, do."""

    def plain(level: str) -> str:
        return level.lower() if level.lower() in ("true", "false") else spelling_of(level)

    alike = Counter(map(plain, known))
    meant = {plain(level): level for level in known if alike[plain(level)] == 1}
    return [meant.get(plain(level), level) for level in levels]
