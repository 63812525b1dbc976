"""The checked splits of one dataset in one experiment."""

from dataclasses import dataclass

import numpy as np

from doubleloop.data.table import Table
from doubleloop.errors import Invalid, within
from doubleloop.resampling import resolve
from doubleloop.resampling.checks import SplitChecker, repeated_splits, single_origin_classes, untested_origins
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits, digest
from doubleloop.resampling.splitters import inner_folds, outer_splits
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

MAX_ROWS_TIMES_SPLITS = 200_000_000
# Past either of these, inner folds would delay the answer to a submission, so workers build them.
_PROMPT_DRAWS = 200
_PROMPT_ROWS = 2_000_000


@dataclass(frozen=True)
class SplitFacts:
    """What scheduling and statistics need to know of an outer split."""

    split: int
    train_rows: int
    test_rows: int
    # The first split that has the same rows; its own number unless it is a duplicate.
    same_as: int
    folds: int = 0


@dataclass(frozen=True)
class OuterPlan:
    spec: SplitSpec
    splits: Splits
    chosen: list[SplitFacts]
    notices: list[Notice]


@dataclass(frozen=True)
class InnerPlan:
    spec: SplitSpec
    fold_counts: list[int]
    # By split. Empty for a large plan.
    built: dict[int, Splits]
    notices: list[Notice]


def plan_outer(problem: Problem, given: SplitSpec | None, seed: int, table: Table | None = None) -> OuterPlan:
    spec = resolve.resolve_outer(given, problem, table.rows if table else len(problem.y))
    _refuse_huge(len(problem.y), _count(spec, problem, table))
    splits = outer_splits(problem, spec, seed, table)
    for index, split in enumerate(spec.only or ()):
        if split >= len(splits):
            raise Invalid.at(("only", index), f"There is no split {split}. Splits run from 0 to {len(splits) - 1}.")
    checker = SplitChecker(problem, spec)
    first_with: dict[bytes, int] = {}
    chosen, tested = [], np.zeros(len(problem.y), bool)
    for split in sorted(spec.only or range(len(splits))):
        train, test = splits[split]
        checker.see(f"Split {split}", train, test)
        tested[test] = True
        rows = digest(np.sort(test), np.sort(train)) if spec.splits else digest(np.sort(test))
        chosen.append(SplitFacts(split, len(train), len(test), first_with.setdefault(rows, split)))
    notices = single_origin_classes(problem) + checker.notices() + repeated_splits(len(first_with), len(chosen))
    if spec.kind == "holdout" and spec.only is None:
        notices += untested_origins(problem, tested)
    return OuterPlan(spec, splits, chosen, notices)


def plan_inner(
    problem: Problem, outer: OuterPlan, given: SplitSpec | None, seed: int, table: Table, *, tuned: bool
) -> InnerPlan:
    with within("inner"):
        spec = resolve.resolve_inner(given, problem, table.rows)
        notices = _shrink_folds(spec, problem, outer, tuned=tuned) if spec.kind == "kfold" and not spec.folds else []
        if not tuned:
            return InnerPlan(spec, [0] * len(outer.chosen), {}, [])
        draws = len(outer.chosen) * (spec.repeats or 1)
        prompt = draws <= _PROMPT_DRAWS and draws * len(problem.y) <= _PROMPT_ROWS
        checker = SplitChecker(problem, spec, inner=True)
        fold_counts, built = [], {}
        for facts in outer.chosen:
            train = outer.splits[facts.split][0]
            training = problem.subset(train)
            resolve.check_feasible(spec, training, f"The training set of split {facts.split}")
            fold_counts.append(_count(spec, training, table))
            # Only building predefined folds shows how many remain in a training set, and whether they leak.
            if spec.kind == "predefined" or (prompt and fold_counts[-1] <= _PROMPT_DRAWS):
                folds = built[facts.split] = inner_folds(training, spec, seed, facts.split, table)
                fold_counts[-1] = len(folds)
                if len(folds) == 0:
                    raise Invalid.at((), f"No fold falls in the training set of split {facts.split}. Give other folds.")
                for fold, (fit, validation) in enumerate(folds):
                    checker.see(f"Fold {fold} of split {facts.split}", train[fit], train[validation])
        return InnerPlan(spec, fold_counts, built, notices + checker.notices())


def _shrink_folds(spec: SplitSpec, problem: Problem, outer: OuterPlan, *, tuned: bool) -> list[Notice]:
    spec.folds = resolve.INNER_FOLDS
    chosen = {facts.split for facts in outer.chosen}
    # Every split has a say, so that running only some of them changes none.
    for split, (train, _) in enumerate(outer.splits):
        training = problem.subset(train)
        most = resolve.most_folds(training, stratify=bool(spec.stratify))
        if most >= 2:
            spec.folds = min(spec.folds, most)
        elif tuned and split in chosen:
            raise Invalid.at(
                "folds",
                f"Tuning needs 2 or more inner folds, and the training set of split {split} has "
                f"{resolve.why_no_folds(training)}. Use methods with fixed params and no grid, or add data.",
            )
    if spec.folds == resolve.INNER_FOLDS:
        return []
    unit = "origins" if problem.origins else "rows"
    message = f"The inner loop has {spec.folds} folds, not {resolve.INNER_FOLDS}: a class has too few training {unit}."
    return [Notice(code="inner_folds_reduced", message=message)]


def _count(spec: SplitSpec, problem: Problem, table: Table | None) -> int:
    if spec.kind in ("leave_one_out", "leave_one_origin_out"):
        return problem.independent_count()
    if spec.column and table:
        return len(spec.test or table.labels(table.column(spec.column, "column")).levels)
    return len(spec.splits) if spec.splits else (spec.folds or 1) * (spec.repeats or 1)


def _refuse_huge(rows: int, splits: int) -> None:
    if rows * splits > MAX_ROWS_TIMES_SPLITS:
        raise Invalid.at(
            (),
            f"{splits:,} splits of {rows:,} rows are too many: their product may be {MAX_ROWS_TIMES_SPLITS:,}. "
            "Use fewer repeats or folds.",
        )
