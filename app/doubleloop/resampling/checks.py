"""Look at splits before any training: refuse the degenerate, and warn about the doubtful."""

from collections import defaultdict

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.base import Resampling
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem


def holds_one_class(problem: Problem, positions: Ints) -> bool:
    """Whether these rows are all of one class."""
    row_classes = problem.row_classes
    return row_classes is not None and bool(np.ptp(row_classes[positions]) == 0)


def too_many_of_one_class(test_sets: int, of_one_class: int) -> bool:
    """Whether scores by split mislead."""
    return of_one_class > test_sets / 3


class SplitChecker:
    """Sees the splits of one loop in turn, and sums up what it saw."""

    def __init__(self, problem: Problem, resampling: Resampling, *, inner: bool = False) -> None:
        self._problem = problem
        self._resampling = resampling
        self._inner = inner
        self._word = "inner folds" if inner else "splits"
        self._untrained: dict[int, int] = defaultdict(int)
        self._untested: dict[int, int] = defaultdict(int)
        self._fractions: list[float] = []
        self._left_out: list[int] = []
        self._tested = np.zeros(len(problem.y), bool)
        self._of_one_class = 0

    def see(self, name: str, train: Ints, test: Ints, left_out: int) -> None:
        """Takes note of a split, or raises Invalid. `left_out` counts the earlier rows of the origins that it tests."""
        problem = self._problem
        self._resampling.check_split(name, problem, train, test)
        trained = problem.class_counts(train)
        if problem.row_classes is not None and np.count_nonzero(trained) < 2:
            alone = f"{name} would train on the class {quoted(problem.classes[trained.argmax()])} alone"
            raise Invalid.at((), alone + self._resampling.advise_on_one_class(problem, test, inner=self._inner))
        for code in np.flatnonzero(trained == 0).tolist():
            self._untrained[code] += 1
        if not self._resampling.tests_single_rows:
            for code in np.flatnonzero((problem.class_counts(test) == 0) & (trained > 0)).tolist():
                self._untested[code] += 1
        if holds_one_class(problem, test):
            self._of_one_class += 1
        self._fractions.append(len(test) / (len(train) + len(test)))
        self._left_out.append(left_out)
        self._tested[test] = True

    def notices(self) -> list[Notice]:
        """The warnings about the splits that it saw."""
        notices = []
        for code, absent, side, result in (
            ("class_not_in_training", self._untrained, "training", "Those models cannot predict it."),
            ("class_not_in_test", self._untested, "test", "Scores there say nothing of it, and some are undefined."),
        ):
            if absent:
                names = listed(self._problem.classes[index] for index in sorted(absent))
                share = f"{max(absent.values())} of {len(self._fractions)} {self._word}"
                if len(absent) > 1:
                    share = f"up to {share}"
                notices.append(Notice(code=code, message=f"The class {names} has no {side} rows in {share}. {result}"))
        if too_many_of_one_class(len(self._fractions), self._of_one_class):
            message = (
                f"{self._of_one_class} of {len(self._fractions)} {self._word} test one class only. There, most metrics "
                "are undefined or misleading (F1 never sees a false positive), and even accuracy is biased low. "
                f"Use {self._resampling.for_mixed_test_sets}."
            )
            notices.append(Notice(code="one_class_test_sets", message=message))
        counts = self._left_out
        if any(counts):
            message = (
                f"Earlier rows of tested origins are left out of training in {np.count_nonzero(counts)} of "
                f"{len(counts)} {self._word}: up to {max(counts):,} in one, and {sum(counts):,} in all. So the scores "
                'are for origins that the model has not seen. To keep those rows, set "origin": null.'
            )
            notices.append(Notice(code="earlier_rows_left_out", message=message))
        return notices + self._resampling.notices(self._problem, self._fractions, self._tested, inner=self._inner)


def single_origin_classes(problem: Problem) -> list[Notice]:
    """A warning for each class that only one origin has."""
    if problem.origins is None or problem.row_classes is None:
        return []
    return [
        Notice(
            code="class_from_one_origin",
            message=f"The class {quoted(problem.classes[code])} comes only from the origin "
            f"{listed(problem.origin_names(np.flatnonzero(problem.y == code)))}. No split both trains and tests on it.",
        )
        for code in np.flatnonzero(problem.independent_class_counts() == 1)[:20]
    ]


def repeated_splits(distinct: int, total: int) -> list[Notice]:
    """A warning if some splits are duplicates of others."""
    if distinct == total:
        return []
    message = (
        f"Only {distinct} of the {total} splits are distinct: there are too few fair ways to divide the data. "
        "Duplicates do not count as more evidence."
    )
    return [Notice(code="duplicate_splits", message=message)]
