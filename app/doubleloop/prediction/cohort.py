"""Pose another dataset as a final model's own was posed, so that the model can be scored on it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.data.values.missing import MissingCodes
from doubleloop.errors import listed, quoted
from doubleloop.prediction import features
from doubleloop.prediction.competing import cohort_statuses
from doubleloop.prediction.features import refusal, respelled
from doubleloop.prediction.training import Training
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import infer_positive, label_among
from doubleloop.spec.roles import Roles, outcome_names, role_names, target_names
from doubleloop.tasks.aggregation import mixed_origins
from doubleloop.tasks.late_entry import at_risk_only
from doubleloop.tasks.posing import origins_of
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.weights import weighted


@dataclass(frozen=True)
class Cohort:
    """An uploaded dataset that a final model is to be scored on."""

    name: str
    table: Table
    roles: Roles
    read_as: Mapping[str, Any]
    warning_codes: Collection[str]

    def detached(self, training: Training) -> "Cohort":
        """A copy with only the columns that this model may need, which can go to another process."""
        needed = {*role_names(self.roles), *role_names(training.roles)}
        needed.update(column.name for column in training.problem.features)
        columns = [column for column in self.table.columns if column.name in needed]
        return replace(self, table=self.table.detached(columns))


@dataclass(frozen=True)
class Matched:
    """The rows of another dataset that have a target, in a model's terms."""

    # With the model's classes and codes, whichever of them these rows have.
    problem: Problem
    # Indexed by the rows' numbers in the table.
    x: pd.DataFrame
    # The origins that can be compared by name with those of the training rows.
    origin_names: list[str]
    notices: list[Notice]
    row_weight: str | None
    # With two classes that are coded: the label that would turn the outcome round, as the upload's `positive`.
    other_positive: str | None


def match(training: Training, cohort: Cohort) -> Matched:
    """The cohort's rows in the terms of a model's training table.

    Raises Invalid, at `dataset`, if the table lacks what the model needs or holds a class that it never saw.
    """
    with features.naming_lines(cohort.table):
        return _Matcher(training, cohort).matched()


class _Matcher:
    def __init__(self, training: Training, cohort: Cohort) -> None:
        self._training = training
        self._cohort = cohort
        self._table = cohort.table
        self._uploaded = cohort.roles
        self._all_rows = range(cohort.table.rows)
        self._reader = features.reader_for(training, cohort.read_as["decimal"])
        self._notices: list[Notice] = []
        self._other_positive: str | None = None

    def matched(self) -> Matched:
        table = self._table
        trained = self._training.problem
        features.check_table(self._training, table)
        targets = self._targets()
        values = np.column_stack([self._outcome(index, name) for index, name in enumerate(targets + self._time())])
        if fault := trained.task.why_invalid(values):
            raise refusal(f"In {table.lines.place(fault[1])}, {fault[0]}. Correct that, or leave the cell empty.")
        rows = self._with_target(values)
        y = (values[rows, 0] if trained.y.ndim == 1 else values[rows]).astype(trained.y.dtype)
        problem = self._at_risk(replace(trained, y=y, rows=rows, origins=None, weights=None, notices=[]))
        rows = problem.rows
        # Intervals follow the upload's own origin, but rows are combined by the experiment's.
        as_uploaded = self._origins(self._uploaded, rows)
        as_trained = self._origins(self._training.roles, rows)
        comparable = as_trained or as_uploaded
        origins = comparable if trained.aggregate else (as_uploaded or as_trained)
        problem = weighted(replace(problem, origins=origins), table, self._row_weight)
        if trained.aggregate:
            self._check_aggregate(problem)
        x = features.of_table(self._training, table, self._reader, self._all_rows).iloc[problem.rows]
        if infinite := [column.name for column in trained.numeric if np.isinf(x[column.name]).any()]:
            raise refusal(f"There are infinite values in {listed(infinite)}. Correct them, or leave the cells empty.")
        self._note_absent_classes(problem)
        self._note_reading(targets)
        # Unseen categories are judged with the other shifts, which count the rows.
        of_reading = [notice for notice in self._reader.notices if notice.code != "unseen_categories"]
        notices = self._notices + problem.notices + of_reading
        return Matched(
            problem, x, comparable.levels if comparable else [], notices, self._row_weight, self._other_positive
        )

    def _targets(self) -> list[str]:
        """The columns that hold the model's targets, in its order."""
        wanted = target_names(self._training.roles)
        uploaded = target_names(self._uploaded)
        if not (lacking := [name for name in wanted if name not in self._table.by_name]):
            if uploaded and not set(wanted) <= set(uploaded):
                message = f"The model predicts {listed(wanted)}, and is scored on that, not on the upload's target"
                self._warn("other_target", f"{message} {listed(uploaded)}.")
            return wanted
        if len(wanted) > 1:
            raise refusal(f"The model predicts labels that the dataset lacks: {listed(lacking)}. Add or rename them.")
        # A column that the model's own table has too is known to be something else.
        if len(uploaded) != 1 or uploaded[0] in self._training.column_names:
            raise refusal(
                f"The model predicts {quoted(wanted[0])}, and the dataset has no such column. If it is there under a "
                "new name, upload the file with that as its target. For rows without a target, ask for predictions."
            )
        self._warn(
            "other_target", f"The upload's target {quoted(uploaded[0])} is taken for the model's {quoted(wanted[0])}."
        )
        return uploaded

    def _time(self) -> list[str]:
        """The column that holds the target's time, if it has one."""
        wanted = self._training.roles.time
        uploaded = self._uploaded.time
        if wanted is None or wanted in self._table.by_name:
            return [wanted] if wanted else []
        if uploaded is None:
            raise refusal(f"The dataset lacks the times, {quoted(wanted)}. Upload it with their column in time.")
        self._warn("other_target", f"The upload's time {quoted(uploaded)} is taken for {quoted(wanted)}, in its units.")
        return [uploaded]

    def _at_risk(self, problem: Problem) -> Problem:
        """The problem with any late entry: from the upload's column, or else from the experiment's."""
        name = self._uploaded.entry or self._training.roles.entry
        if name is None or problem.times is None:
            return problem
        if name not in self._table.by_name:
            if self._training.problem.entries is None:
                return problem
            advice = "Upload it with their column in entry. If all rows were followed from time 0, that column is 0."
            raise refusal(f"The dataset lacks the times of entry, {quoted(name)}. {advice}")
        if lacking := np.count_nonzero(self._table.labels(self._table.by_name[name]).codes[problem.rows] < 0):
            self._warn("missing_target", f"Left out for lack of a time of entry, {quoted(name)}: {lacking:,} rows.")
        problem = at_risk_only(problem, self._table, name, "dataset")
        if not len(problem.y):
            raise refusal(f"No row is at risk after its entry, {quoted(name)}, so nothing can be scored.")
        return problem

    @cached_property
    def _row_weight(self) -> str | None:
        """The upload's column of weights, or else the experiment's."""
        name = self._uploaded.row_weight or self._training.roles.row_weight
        if name is None or name in self._table.by_name:
            return name
        self._warn("unweighted", f"The dataset lacks the weights, {quoted(name)}, so its rows count alike.")
        return None

    def _outcome(self, index: int, name: str) -> Floats:
        """One column of the outcome as the model's task encodes it, with NaN for missing."""
        trained_name = outcome_names(self._training.roles)[index]
        if (codes := self._training.outcome_codes[index]) is None:
            values = self._reader.numbers(trained_name, features.cells_in(self._table, name, self._all_rows))
            if np.isinf(values).any():
                raise refusal(f"The target {quoted(name)} has infinite values. Correct them, or leave the cells empty.")
            return values
        labels = self._labels(name, codes)
        levels = respelled(labels.levels, list(codes))
        gaps = dict.fromkeys(MissingCodes.of_reading(self._training.read_as).of(trained_name), np.nan)
        present = [level for level in levels if level not in gaps]
        meaning = gaps | self._codes_by_role(name, present, codes)
        if unseen := [level for level in levels if level not in meaning]:
            by_positive = "" if self._positive_code is None else "Upload the file with its own positive; or "
            remedies = f"{by_positive}rename the classes to match; or, to leave those rows out, list them in missing."
            raise refusal(
                f"{quoted(name)} holds {listed(unseen)}, which the model never saw and cannot predict. It knows "
                f"{listed(codes)}. {remedies[0].upper()}{remedies[1:]}"
            )
        if self._training.problem.is_binary and not self._are_named_alike(levels, codes):
            negatives = [level for level in levels if meaning[level] == 1 - (self._positive_code or 0)]
            self._other_positive = negatives[0] if negatives and self._positive_code is not None else None
        return np.asarray(np.array([*(meaning[level] for level in levels), np.nan])[labels.codes])

    def _labels(self, name: str, known: Collection[str]) -> Coded:
        """The column's labels; or, where those are not the model's, their fronts as upload or model cut them."""
        column = self._table.by_name[name]
        labels = self._table.labels(column)
        is_cut_by_upload = self._uploaded.target == name and self._uploaded.target_separator
        cutting = self._uploaded if is_cut_by_upload else self._training.roles
        if not set(labels.levels) <= set(known) and _holds(labels, cutting.target_separator):
            return self._table.cut(column, cutting.target_separator, cutting.target_parts, "")
        return labels

    @property
    def _positive_code(self) -> int | None:
        """The code of the positive class. That of an event, or of a label that is present, is 1."""
        problem = self._training.problem
        return 1 if problem.row_classes is None else problem.positive

    def _codes_by_role(self, name: str, levels: Sequence[str], codes: dict[str, float]) -> dict[str, float]:
        """The code of each label, where the upload or the model may have competing events."""
        is_its_target = name in (target_names(self._uploaded) or [name])
        if not self._training.problem.competing:
            if self._uploaded.competing and is_its_target:
                message = "The model has no competing events, so the upload's count as censored here, as in training."
                self._warn("competing_events", f"{message} Its risks are of a world without them, and are too high.")
            return self._codes_by_positive(name, levels, codes)
        meaning, notices = cohort_statuses(name, levels, codes, self._uploaded if is_its_target else Roles())
        self._notices += notices
        return meaning

    def _codes_by_positive(self, name: str, levels: Sequence[str], codes: dict[str, float]) -> dict[str, float]:
        """The code of each label: by the upload's own `positive` where it has one, and otherwise by its name."""
        code = self._positive_code
        if self._uploaded.positive is None or code is None or name not in (target_names(self._uploaded) or [name]):
            return codes
        positive = respelled([label_among(self._uploaded.positive, levels)], [*levels, *codes])[0]
        by_positive = {level: float(code if level == positive else 1 - code) for level in levels}
        trained = listed(label for label, its_code in codes.items() if its_code == code)
        if by_positive.items() <= codes.items():
            return codes
        if self._training.problem.is_binary and self._are_named_alike(levels, codes):
            message = f"The scores are for the model's positive class {trained}, not the upload's {quoted(positive)}."
            self._warn("other_positive", message)
            return codes
        message = f"In {quoted(name)}, the upload's positive {quoted(positive)} is taken for the model's {trained}."
        self._warn("recoded_target", message)
        return by_positive

    @staticmethod
    def _are_named_alike(levels: Collection[str], known: Collection[str]) -> bool:
        """Whether both tables name the classes by the same words, such as ill and well, and not by codes.

        Such words mean the same in both, whichever is called positive.
        """
        return infer_positive(list(known)) is None and set(levels) <= set(known)

    def _with_target(self, values: Floats) -> Ints:
        lacks = np.isnan(values).any(axis=1)
        if lacks.all():
            raise refusal("No row has a target, so nothing can be scored. For such rows, ask for predictions.")
        dropped = np.flatnonzero(lacks)
        if len(dropped):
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
        for cutting in (self._uploaded, self._training.roles):
            if cutting.origin == roles.origin and _holds(labels, cutting.origin_separator):
                return origins_of(self._table, cutting, rows)
        return origins_of(self._table, Roles(origin=roles.origin), rows)

    def _check_aggregate(self, problem: Problem) -> None:
        cause = "The model is scored on one prediction for each origin"
        if problem.origins is None:
            raise refusal(
                f"{cause}, and the dataset has no origins. Give it the column {quoted(self._training.roles.origin)}, "
                "or upload it with the column that tells whose row it is in origin."
            )
        if mixed := mixed_origins(problem, problem.y):
            raise refusal(f"{cause}, but the target differs within {listed(mixed, 5)}. Correct those rows.")
        if problem.weights is None:
            return
        if mixed := mixed_origins(problem, problem.weights):
            raise refusal(f"{cause}, but the weights differ within {listed(mixed, 5)}. Give its rows the same.")

    def _note_absent_classes(self, problem: Problem) -> None:
        if absent := [name for name, count in zip(problem.classes, problem.class_counts(), strict=True) if not count]:
            self._warn(
                "absent_classes", f"No row has {listed(absent)}, so the scores do not show how well it is found."
            )

    def _note_reading(self, targets: list[str]) -> None:
        """Warn of what the upload has read otherwise than the model's own did, which cannot be undone."""
        training = self._training
        read_as = self._cohort.read_as
        named = {**training.categories, **dict.fromkeys(targets, training.problem.classes)}
        for name, levels in named.items():
            lost = [level for level in levels if level in read_as["missing_codes"]]
            if lost and self._table.by_name[name].missing:
                message = f"In {quoted(name)} the model knows {listed(lost)} as a value, but the upload read that as"
                self._warn("read_differently", f"{message} missing. Upload it with not_missing.", not_missing=lost)
        rule = training.read_as.get("censored", "limit")
        new_rule = read_as.get("censored", "limit")
        if rule != new_rule and "censored_values" in self._cohort.warning_codes:
            message = f"Values such as <0.5 were read by {quoted(new_rule)}, and for the model by {quoted(rule)}."
            self._warn("read_differently", f"{message} Upload the file with that in censored.", censored=rule)

    def _warn(self, code: str, message: str, **remedy: object) -> None:
        self._notices.append(Notice(code=code, message=message, remedy=remedy or None))


def _holds(labels: Coded, separator: str | None) -> bool:
    return separator is not None and any(separator in level for level in labels.levels)
