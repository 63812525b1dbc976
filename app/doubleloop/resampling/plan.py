"""The checked splits of one dataset in one experiment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, within
from doubleloop.resampling.base import Loop, TrainingSet
from doubleloop.resampling.checks import SplitChecker, repeated_splits, single_origin_classes
from doubleloop.resampling.resolve import resolve
from doubleloop.resampling.spec import SplitSpec, dump, load
from doubleloop.resampling.splits import SplitFacts, Splits, digest
from doubleloop.resampling.splitters import inner_folds, outer_splits
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

__all__ = ["InnerPlan", "OuterPlan", "SplitFacts", "plan_inner", "plan_outer"]

MAX_ROWS_TIMES_SPLITS = 200_000_000
# Past either of these, inner folds would delay the answer to a submission, so workers build them.
_PROMPT_DRAWS = 200
_PROMPT_ROWS = 2_000_000
_PREVIEWED = 100


@dataclass(frozen=True)
class OuterPlan:
    """The outer loop: its resolved spec, all its splits, and the facts of those that are run."""

    spec: SplitSpec
    splits: Splits
    chosen: list[SplitFacts]
    notices: list[Notice]
    # The further splits that a preview has not made.
    unmade: int = 0


@dataclass(frozen=True)
class InnerPlan:
    """The inner loop: its resolved spec, and the number of folds in each outer split that is run."""

    spec: SplitSpec
    fold_counts: list[int]
    # By split. Empty for a large plan.
    built: dict[int, Splits]
    notices: list[Notice]


def plan_outer(
    problem: Problem, given: SplitSpec | None, seed: int, table: Table | None = None, *, preview: bool = False
) -> OuterPlan:
    """The outer splits, made and checked; for a `preview`, only the first repeats. Raises Invalid if they are unfit."""
    loop = Loop(problem, table)
    resampling = resolve(given, loop)
    resampling.check_feasible(problem, table, "The data")
    count = resampling.count(problem, table)
    _refuse_huge(len(problem.y), count)
    spec = dump(resampling)
    made = spec
    if preview and spec.repeats and not spec.only and count > _PREVIEWED:
        made = spec.model_copy(update={"repeats": max(spec.repeats * _PREVIEWED // count, 1)})
    splits = outer_splits(problem, made, seed, table)
    for index, split in enumerate(resampling.only or ()):
        if split >= len(splits):
            raise Invalid.at(("only", index), f"There is no split {split}. Splits run from 0 to {len(splits) - 1}.")
    checker = SplitChecker(problem, resampling)
    periods = resampling.periods(problem, table)
    first_with: dict[bytes, int] = {}
    chosen = []
    for split in sorted(resampling.only or range(len(splits))):
        train, test = splits[split]
        checker.see(f"Split {split}", train, test, periods[split].left_out if periods else 0)
        trains_on_the_rest = len(train) + len(test) == len(problem.y)
        rows = digest(np.sort(test)) if trains_on_the_rest else digest(np.sort(test), np.sort(train))
        chosen.append(SplitFacts(split, len(train), len(test), first_with.setdefault(rows, split)))
    notices = single_origin_classes(problem) + checker.notices() + repeated_splits(len(first_with), len(chosen))
    unmade = 0 if made is spec else count - len(splits)
    if unmade:
        message = f"This check made the first {len(splits)} of the {count:,} splits. Submitting makes and checks all."
        notices.append(Notice(code="splits_previewed", message=message))
    return OuterPlan(spec, splits, chosen, loop.notices + notices, unmade)


def plan_inner(
    problem: Problem, outer: OuterPlan, given: SplitSpec | None, seed: int, table: Table, *, tuned: bool
) -> InnerPlan:
    """The inner folds, checked, and made unless they are many. There are none if no method is `tuned`."""

    def training_sets() -> Iterator[TrainingSet]:
        chosen = {facts.split for facts in outer.chosen}
        for split, (train, _) in enumerate(outer.splits):
            yield TrainingSet(split, problem.subset(train), tuned and split in chosen)

    with within("inner"):
        around = load(outer.spec)
        loop = Loop(problem, table, around, training_sets)
        resampling = resolve(given, loop)
        spec = dump(resampling)
        if not tuned:
            return InnerPlan(spec, [0] * len(outer.chosen), {}, [])
        draws = (len(outer.chosen) + outer.unmade) * (spec.repeats or 1)
        prompt = draws <= _PROMPT_DRAWS and draws * len(problem.y) <= _PROMPT_ROWS
        checker = SplitChecker(problem, resampling, inner=True)
        fold_counts = []
        built = {}
        for facts in outer.chosen:
            train = outer.splits[facts.split][0]
            training = problem.subset(train)
            resampling.check_feasible(training, table, f"The training set of split {facts.split}")
            fold_counts.append(resampling.count(training, table))
            if resampling.is_checked_by_building or (prompt and fold_counts[-1] <= _PROMPT_DRAWS):
                _refuse_huge(len(train), fold_counts[-1])
                folds = built[facts.split] = inner_folds(training, spec, seed, facts.split, table)
                fold_counts[-1] = len(folds)
                periods = resampling.periods(training, table)
                if len(folds) == 0:
                    raise Invalid.at((), f"No fold falls in the training set of split {facts.split}. Give other folds.")
                for fold, (fit, validation) in enumerate(folds):
                    left_out = periods[fold].left_out if periods else 0
                    checker.see(f"Fold {fold} of split {facts.split}", train[fit], train[validation], left_out)
        return InnerPlan(spec, fold_counts, built, loop.notices + around.inner_notices(resampling) + checker.notices())


def _refuse_huge(rows: int, splits: int) -> None:
    if rows * splits > MAX_ROWS_TIMES_SPLITS:
        raise Invalid.at(
            (),
            f"{splits:,} splits of {rows:,} rows are too many: their product may be {MAX_ROWS_TIMES_SPLITS:,}. "
            "Use fewer repeats or folds.",
        )
