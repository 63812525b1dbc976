"""Repeated hold-out."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from typing_extensions import override

from doubleloop.arrays import Array, Ints
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, listed
from doubleloop.resampling.base import Asked, Loop, Resampling, Seeds
from doubleloop.resampling.shuffled import Divider, grouped_divider, needs_grouping, repeat_draws, without_duplicates
from doubleloop.resampling.splits import NEVER_TESTED, Draw, SplitFacts
from doubleloop.spec.base import Notice, Repeats
from doubleloop.tasks.problem import Problem

_FRACTION_TOLERANCE = 0.02
# Among more origins than this, hold-outs miss a few as they would miss a few rows.
_FEW_ORIGINS = 20


class Holdout(Resampling):
    """Each split tests a random share of the rows, and trains on the rest."""

    kind = "holdout"
    implied_by = {"test_fraction"}

    repeats: Repeats
    test_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.3
    stratify: bool

    @classmethod
    @override
    def resolve(cls, asked: Asked, loop: Loop) -> Self:
        defaults = {"repeats": 1 if loop.is_inner else 10, "stratify": loop.problem.task.stratifies_by_default}
        return cls.of(defaults | asked)

    @override
    def check_feasible(self, problem: Problem, table: Table | None, subject: str) -> None:
        super().check_feasible(problem, table, subject)
        rows = len(problem.y)
        train = self._training_size(rows)
        if problem.origins is None and not 0 < train < rows:
            raise Invalid.at(
                "test_fraction",
                f"{subject} has {rows} rows, so {self.test_fraction} leaves {train} to train on and {rows - train} "
                "to test. Choose a fraction nearer 0.3.",
            )

    @override
    def count(self, problem: Problem, table: Table | None) -> int:
        return self.repeats

    @override
    def draws(self, problem: Problem, table: Table | None, seeds: Seeds, *, inner: bool) -> Iterator[Draw]:
        return repeat_draws(self._divider(problem), self.repeats, seeds)

    @override
    def notices(self, problem: Problem, fractions: Sequence[float], tested: Array, *, inner: bool) -> list[Notice]:
        if problem.origins is None or not fractions:
            return []
        warnings = []
        asked = self.test_fraction
        low = min(fractions)
        high = max(fractions)
        if max(asked - low, high - asked) > _FRACTION_TOLERANCE:
            word = "inner folds" if inner else "splits"
            reached = f"{low:.3g}" if low == high else f"{low:.3g} to {high:.3g}"
            message = f"Origins stay whole, so the {word} reach a test fraction of {reached}, not {asked}."
            warnings.append(Notice(code="test_fraction_reached", message=message))
        missed = problem.origin_names(np.flatnonzero(~tested))
        if missed and not inner and self.only is None and problem.independent_count() <= _FEW_ORIGINS:
            message = (
                f"No split tests the origin {listed(missed)}, so the scores say nothing of it. "
                'To test each, use "leave_one_origin_out".'
            )
            warnings.append(Notice(code="origin_not_tested", message=message))
        return warnings

    @override
    def describe(self, problem: Problem) -> str:
        share = f"{100 * self.test_fraction:g}%"
        if problem.origins:
            share = f"nominally {share}"
        what = "random hold-outs" if self.repeats > 1 else "random hold-out"
        if self.stratify:
            what = f"stratified {what}"
        return f"{self.repeats} {what} of {share} of the rows"

    @override
    def describe_splits(self, problem: Problem, table: Table, splits: Sequence[SplitFacts]) -> str:
        shares = [round(100 * facts.test_rows / (facts.train_rows + facts.test_rows)) for facts in splits]
        span = " to ".join(f"{share}%" for share in dict.fromkeys([min(shares), max(shares)]))
        return f"With origins kept whole, the test sets held {span} of the rows. " if problem.origins else ""

    def _training_size(self, rows: int) -> int:
        return round((1 - self.test_fraction) * rows)

    def _divider(self, problem: Problem) -> Divider:
        strata = problem.task.strata(problem.y) if self.stratify else None
        if needs_grouping(problem, strata):
            return grouped_divider(problem, strata, [self.test_fraction, 1 - self.test_fraction], holdout=True)
        rows = len(problem.y)
        train = self._training_size(rows)

        def once(random: np.random.RandomState, repeat: int) -> Draw:
            order = random.permutation(rows)
            if strata is None:
                return Draw.joining(order[:train], order[train:])
            return Draw.of(_stratified(strata, order, rows - train, random))

        # The interface fixes the plain hold-out by a formula.
        return once if self.repeats == 1 or strata is None else without_duplicates(once)


def _stratified(strata: Ints, order: Ints, tested: int, random: np.random.RandomState) -> Ints:
    counts = np.bincount(strata)
    quota, remainder = np.divmod(counts * tested, len(strata))
    # The rows left over go to the largest remainders, but take a class's last training row only if they must.
    last_row = quota + 1 >= counts
    wanting = np.lexsort((random.permutation(len(counts)), -remainder, last_row, remainder == 0))
    quota[wanting[: tested - quota.sum()]] += 1
    order = order[np.argsort(strata[order], kind="stable")]
    rank = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    side = np.full(len(order), NEVER_TESTED)
    side[order[rank < np.repeat(quota, counts)]] = 0
    return side
