"""Look at splits before any training: refuse the degenerate, and warn about the doubtful."""

from collections import defaultdict

import numpy as np

from doubleloop.arrays import Array, Ints
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.spec import SplitSpec
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

_FRACTION_TOLERANCE = 0.02
_FEW_ORIGINS = 20


def holds_one_class(problem: Problem, positions: Ints) -> bool:
    return problem.task.has_one_class_a_row and bool(np.ptp(problem.y[positions]) == 0)


def too_many_of_one_class(test_sets: int, of_one_class: int) -> bool:
    """Whether scores by split mislead."""
    return of_one_class > test_sets / 3


class SplitChecker:
    """Sees the splits of one loop in turn, and sums up what it saw."""

    def __init__(self, problem: Problem, spec: SplitSpec, *, inner: bool = False) -> None:
        self._problem, self._spec = problem, spec
        self._word = "inner folds" if inner else "splits"
        self._untrained: dict[int, int] = defaultdict(int)
        self._untested: dict[int, int] = defaultdict(int)
        self._fractions: list[float] = []
        self._of_one_class = 0

    def see(self, name: str, train: Ints, test: Ints) -> None:
        problem = self._problem
        if len(train) == 0:
            raise Invalid.at((), f"{name} has no rows to train on. Use a column with two or more values.")
        if self._spec.kind == "predefined" and problem.origins is not None:
            shared = set(problem.origin_names(train)) & set(problem.origin_names(test))
            if shared:
                raise Invalid.at(
                    "column" if self._spec.column else "splits",
                    f"{name} has the origin {listed(sorted(shared))} on both sides, which would leak. "
                    'Keep each origin on one side, or set "origin": null.',
                )
        trained = problem.class_counts(train)
        if problem.task.has_one_class_a_row and np.count_nonzero(trained) < 2:
            held = problem.origin_names(test)
            raise Invalid.at(
                (),
                f"{name} would train on the class {quoted(problem.classes[trained.argmax()])} alone"
                + (f", as the origin {listed(held)} is held out" if held else "")
                + f". Add {'origins' if held else 'rows'} of the other classes, or split another way.",
            )
        for code in np.flatnonzero(trained == 0).tolist():
            self._untrained[code] += 1
        if self._spec.kind != "leave_one_out":
            for code in np.flatnonzero((problem.class_counts(test) == 0) & (trained > 0)).tolist():
                self._untested[code] += 1
        self._of_one_class += holds_one_class(problem, test)
        self._fractions.append(len(test) / (len(train) + len(test)))

    def notices(self) -> list[Notice]:
        found = []
        for code, absent, side, result in (
            ("class_not_in_training", self._untrained, "training", "Those models cannot predict it."),
            ("class_not_in_test", self._untested, "test", "Scores there say nothing of it, and some are undefined."),
        ):
            if absent:
                names = listed(self._problem.classes[index] for index in sorted(absent))
                share = f"{'up to ' * (len(absent) > 1)}{max(absent.values())} of {len(self._fractions)} {self._word}"
                found.append(Notice(code=code, message=f"The class {names} has no {side} rows in {share}. {result}"))
        if too_many_of_one_class(len(self._fractions), self._of_one_class):
            message = (
                f"{self._of_one_class} of {len(self._fractions)} {self._word} test one class only. There, most metrics "
                "are undefined or misleading (F1 never sees a false positive), and even accuracy is biased low. "
                'Use "kind": "kfold" with few folds.'
            )
            found.append(Notice(code="one_class_test_sets", message=message))
        asked = self._spec.test_fraction
        if asked and self._problem.origins and self._fractions:
            low, high = min(self._fractions), max(self._fractions)
            if max(asked - low, high - asked) > _FRACTION_TOLERANCE:
                reached = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
                message = f"Origins stay whole, so the {self._word} reach a test fraction of {reached}, not {asked}."
                found.append(Notice(code="test_fraction_reached", message=message))
        return found


def single_origin_classes(problem: Problem) -> list[Notice]:
    if problem.origins is None or not problem.task.has_one_class_a_row:
        return []
    return [
        Notice(
            code="class_from_one_origin",
            message=f"The class {quoted(problem.classes[code])} comes only from the origin "
            f"{listed(problem.origin_names(np.flatnonzero(problem.y == code)))}. No split both trains and tests on it.",
        )
        for code in np.flatnonzero(problem.independent_class_counts() == 1)[:20]
    ]


def untested_origins(problem: Problem, tested: Array) -> list[Notice]:
    """Among many origins, hold-outs miss a few as they would miss a few rows."""
    names = problem.origin_names(np.flatnonzero(~tested))
    if not names or problem.independent_count() > _FEW_ORIGINS:
        return []
    message = f"No split tests the origin {listed(names)}, so the scores say nothing of it."
    return [Notice(code="origin_not_tested", message=f'{message} To test each, use "leave_one_origin_out".')]


def repeated_splits(distinct: int, total: int) -> list[Notice]:
    if distinct == total:
        return []
    message = (
        f"Only {distinct} of the {total} splits are distinct: there are too few fair ways to divide the data. "
        "Duplicates do not count as more evidence."
    )
    return [Notice(code="duplicate_splits", message=message)]
