"""How often two equally good methods are declared different, in the designs that few_origins.py leaves out.

Both are one learner, least squares or an unpruned tree, each on its own five of ten features that are drawn alike.
Origins differ in how much each feature tells, so that on a given set of origins one method is ahead by chance. In time,
that strength wanders instead, so that one is ahead for a while though neither is better in the long run.

    python benchmarks/false_alarms.py [DATASETS]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Column, Table
from doubleloop.inference.comparing import ALPHA, paired_test, wilcoxon
from doubleloop.inference.designs import level_for, why_no_winner
from doubleloop.inference.estimates import estimate
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.plan import OuterPlan, plan_outer
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Problem
from few_origins import tree

ROWS = 240
HOLDOUT: dict[str, Any] = {"kind": "holdout"}
RESAMPLINGS: list[tuple[str, int | None, dict[str, Any]]] = [
    *((f"{repeats} hold-outs", None, HOLDOUT | {"repeats": repeats}) for repeats in (3, 10, 30)),
    *((f"{folds} folds", None, {"folds": folds}) for folds in (3, 5, 10)),
    ("5 folds, 5 times", None, {"folds": 5, "repeats": 5}),
    *(("10 hold-outs", origins, HOLDOUT) for origins in (12, 40)),
    ("5 folds", 20, {"folds": 5}),
    ("3 folds, 5 times", 6, {"folds": 3, "repeats": 5}),
]
# The standard deviation that a feature's strength, at first 0.5, gains over all the rows.
DRIFTS = {"none": 0.0, "mild": 0.25, "strong": 0.75}
# Stands in for the splits in time, to see what the usual correction would claim of them.
USUAL = Holdout(repeats=1, stratify=False)
RANKED_DATASETS = 8


def accuracy(x: Floats, y: Ints, train: Ints, test: Ints) -> float:
    """The test accuracy of a least-squares classifier."""
    matrix = np.column_stack([x, np.ones(len(x))])
    weights = np.linalg.solve(matrix[train].T @ matrix[train], matrix[train].T @ (2 * y[train] - 1))
    return float(np.mean((matrix[test] @ weights > 0) == y[test]))


def tree_accuracy(x: Floats, y: Ints, train: Ints, test: Ints) -> float:
    """The test accuracy of an unpruned tree."""
    rows: Any = np.ascontiguousarray(x, np.float32)
    return float(np.mean(tree(rows[train], y[train])(rows[test]) == y[test]))


def p_values(seed: int, origins: int | None, fields: dict[str, Any]) -> list[tuple[float, float, float]]:
    """For each learner: the plain test's p, the corrected one's, and the level that a winner needs."""
    random = np.random.RandomState(seed)
    y, groups = random.permutation(ROWS) % 2, np.arange(ROWS) % (origins or 1)
    strength = 0.5 + (0.35 * random.normal(size=(origins, 10))[groups] if origins else 0)
    x = random.normal(size=(ROWS, 10)) + strength * (y[:, None] - 0.5)
    named = Coded(groups, list(map(str, range(origins)))) if origins else None
    plan = plan_outer(Problem(CLASSIFICATION, y, ["0", "1"], np.arange(ROWS), 1, named), SplitSpec(**fields), seed)
    found, outer = [], load(plan.spec)
    for learner in (accuracy, tree_accuracy):
        differences = [learner(x[:, :5], y, *pair) - learner(x[:, 5:], y, *pair) for pair in plan.splits]
        corrected = estimate(differences, plan.chosen, origins, outer)
        plain = replace(corrected, standard_error=(corrected.sd or 0) / len(differences) ** 0.5)
        plain_p, p = (test.p if (test := paired_test(each, 0)) else 1.0 for each in (plain, corrected))
        found.append(
            (plain_p, p, 0.0 if why_no_winner(outer, origins, corrected.distinct_splits) else level_for(outer, origins))
        )
    return found


def design_row(design: tuple[str, int | None, dict[str, Any]], datasets: int) -> str:
    """Each rate is the higher of the two learners'."""
    title, origins, fields = design
    with config_context(skip_parameter_validation=True):
        plain, corrected, level = np.array([p_values(seed, origins, fields) for seed in range(datasets)]).T
    of_plain, of_corrected, of_verdict = (
        f"{alarms.mean(axis=1).max():.3f}" for alarms in (plain < ALPHA, corrected < ALPHA, corrected < level)
    )
    return f"| {title} | {origins} | {of_plain} | {of_corrected} | {of_verdict if level.max() < ALPHA else ''} |"


def plan_in_time(rows: int, folds: int) -> OuterPlan:
    """The splits of rows that are in time order."""
    times = np.arange(rows, dtype="<f8").tobytes()
    table = Table(rows, [Column("time", "numeric", 0, False, 0, len(times))], lambda *_: times)
    problem = Problem(CLASSIFICATION, np.arange(rows) % 2, ["0", "1"], np.arange(rows), 1)
    return plan_outer(problem, SplitSpec(kind="time_series", column="time", folds=folds), 0, table)


def scores_in_time(plan: OuterPlan, rows: int, drift: float, seed: int, drift_seed: int) -> Floats:
    """Splits by methods."""
    steps = np.random.RandomState([1, drift_seed]).normal(size=(rows, 10))
    strength, random = 0.5 + drift * steps.cumsum(axis=0) / np.sqrt(rows), np.random.RandomState([2, seed])
    y = random.randint(0, 2, rows)
    x = random.normal(size=(rows, 10)) + strength * (y[:, None] - 0.5)
    return np.array([[accuracy(x[:, :5], y, *pair), accuracy(x[:, 5:], y, *pair)] for pair in plan.splits])


def rates_in_time(rows: int, folds: int, drift: float, datasets: int) -> list[float]:
    """The corrected test's false alarms, its interval's coverage, and Wilcoxon's with own and with shared drift."""
    plan, count = plan_in_time(rows, folds), RANKED_DATASETS
    own = np.array([scores_in_time(plan, rows, drift, seed, seed) for seed in range(datasets * count)])
    shared = np.array([scores_in_time(plan, rows, drift, seed, seed // count) for seed in range(datasets * count)])
    tests = [paired_test(estimate((a - b).tolist(), plan.chosen, None, USUAL), 0) for a, b in own.transpose(0, 2, 1)]
    intervals = np.array([estimate(each.tolist(), plan.chosen, None, USUAL).interval() for each in own[..., 0]], float)
    leads = [(each[..., 0] - each[..., 1]).mean(axis=1).reshape(datasets, count) for each in (own, shared)]
    return [
        float(np.mean([test is not None and test.p < ALPHA for test in tests])),
        float(np.mean((intervals[:, 0] <= own.mean()) & (own.mean() <= intervals[:, 1]))),
        *(float(np.mean([wilcoxon(row)[1] < ALPHA for row in each])) for each in leads),
    ]


def main(datasets: str = "2000") -> None:
    """Print the figures as docs/evidence.md quotes them."""
    with ProcessPoolExecutor() as pool:
        print(*pool.map(design_row, RESAMPLINGS, [int(datasets)] * len(RESAMPLINGS)), sep="\n", flush=True)
    for (rows, folds), (title, drift) in product([(ROWS, 5), (2400, 5), (2400, 10)], DRIFTS.items()):
        found = rates_in_time(rows, folds, drift, int(datasets) // 10)
        print(f"| {rows} | {folds} | {title} | {' | '.join(f'{rate:.3f}' for rate in found)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
