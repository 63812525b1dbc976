"""k-fold cross-validation."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from typing_extensions import override

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.resampling.base import INNER_FOLDS, Asked, Loop, Resampling, Seeds, fewer_inner_folds, unit_of
from doubleloop.resampling.shuffled import Divider, grouped_divider, needs_grouping, repeat_draws, without_duplicates
from doubleloop.resampling.splits import Draw
from doubleloop.spec.base import FoldCount, Repeats
from doubleloop.tasks.problem import Problem

OUTER_FOLDS = 10


class KFold(Resampling):
    """The rows are dealt into folds, and each split tests one of them."""

    kind = "kfold"
    implied_by = {"folds"}

    folds: FoldCount
    repeats: Repeats = 1
    stratify: bool

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        stratify = asked.get("stratify", loop.problem.task.stratifies_by_default)
        folds = asked.get("folds") or (_inner_folds(loop, stratify) if loop.is_inner else _outer_folds(loop.problem))
        return cls.of(asked | {"folds": folds, "stratify": stratify})

    @override
    def check_feasible(self, problem: Problem, table: Table | None, subject: str) -> None:
        super().check_feasible(problem, table, subject)
        count = problem.independent_count()
        if self.folds > count:
            raise Invalid.at(
                "folds",
                f"{subject} has {count} {unit_of(problem)}s, too few for {self.folds} folds. Use at most {count}.",
            )

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        return self.folds * self.repeats

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        return repeat_draws(self._divider(problem, inner=inner), self.repeats, seeds)

    @override
    def describe(self, problem: Problem) -> str:
        text = f"{self.folds}-fold cross-validation"
        if self.stratify:
            text = f"stratified {text}"
        if self.repeats > 1:
            text += f", repeated {self.repeats} times"
        return text

    @override
    def for_fewer_rows(self, training: Problem) -> Self:
        most = max(most_folds(training, stratify=self.stratify), 2)
        return self.model_copy(update={"folds": min(self.folds, most)})

    def _divider(self, problem: Problem, *, inner: bool) -> Divider:
        strata = problem.task.strata(problem.y) if self.stratify else None
        if needs_grouping(problem, strata):
            return grouped_divider(problem, strata, [1 / self.folds] * self.folds, holdout=False)

        def once(random: np.random.RandomState, repeat: int) -> Draw:
            order = random.permutation(len(problem.y))
            if strata is not None:
                # Dealing the classes one after another keeps both class counts and fold sizes within one row.
                order = order[np.argsort(strata[order], kind="stable")]
            elif inner and repeat == 0:
                order = np.arange(len(order))
            return Draw.of(np.argsort(order) % self.folds)

        return once if self.repeats == 1 else without_duplicates(once)


def _inner_folds(loop: Loop, stratify: bool) -> int:
    folds = INNER_FOLDS
    for training in loop.training_sets():
        if (most := most_folds(training.problem, stratify=stratify)) >= 2:
            folds = min(folds, most)
        elif training.needs_folds:
            raise Invalid.at(
                "folds",
                f"Tuning needs 2 or more inner folds, and the training set of split {training.split} has "
                f"{_why_no_folds(training.problem)}. Use methods with fixed params and no grid, or add data.",
            )
    loop.notices.extend(fewer_inner_folds(folds, f"a class has too few training {unit_of(loop.problem)}s"))
    return folds


def most_folds(training: Problem, *, stratify: bool) -> int:
    """The most folds that can each hold every class."""
    if not stratify or training.row_classes is None:
        return training.independent_count()
    # A class of one row or one origin cannot be on both sides of any folds, so it sets no limit.
    counts = training.independent_class_counts()
    divisible = counts[counts >= 2]
    return int(divisible.min()) if len(divisible) >= 2 else 1


def _why_no_folds(training: Problem) -> str:
    if training.independent_count() < 2:
        return f"only the origin {listed(training.origin_names())}" if training.origins else "only one row"
    scarce = [training.classes[code] for code in np.flatnonzero(training.independent_class_counts() == 1)]
    return f"the class {listed(scarce)} in only one {unit_of(training)}"


def _outer_folds(problem: Problem) -> int:
    folds = min(OUTER_FOLDS, max(problem.independent_count(), 2))
    counts = problem.independent_class_counts()
    if problem.labels:
        counts = counts[counts >= 2]
    elif len(counts) and counts.min() < 2 <= problem.independent_count():
        raise Invalid.at(
            "folds",
            f"The class {quoted(problem.classes[counts.argmin()])} has only one {unit_of(problem)}, so no number of "
            "folds gives each a share of it. Give folds yourself, or merge or remove the class.",
        )
    return min(folds, max(int(counts.min()), 2)) if len(counts) else folds
