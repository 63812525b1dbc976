"""How often two equally good methods are declared different at 0.05, by the corrected and the plain t-test.

Both are least-squares classifiers, each on its own five of ten features that are drawn alike. Origins differ in how
much each feature tells, so that on a given set of origins one method is ahead by chance.

    python benchmarks/false_alarms.py [DATASETS]
"""

import sys
from typing import Any

import numpy as np
from scipy import stats

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded
from doubleloop.inference.comparing import ALPHA, paired_test
from doubleloop.inference.estimates import estimate
from doubleloop.inference.verdicts import why_no_winner
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Problem

ROWS = 240
HOLDOUT: dict[str, Any] = {"kind": "holdout"}
DESIGNS: list[tuple[str, int | None, dict[str, Any]]] = [
    ("10 hold-outs", None, HOLDOUT),
    ("50 hold-outs", None, HOLDOUT | {"repeats": 50}),
    ("10-fold", None, {"folds": 10}),
    ("5-fold, 10 repeats", None, {"folds": 5, "repeats": 10}),
    ("leave one out", None, {"kind": "leave_one_out"}),
    *(("leave one origin out", origins, {"kind": "leave_one_origin_out"}) for origins in (4, 6, 10)),
    *(("10 hold-outs", origins, HOLDOUT) for origins in (4, 6, 12, 40)),
    ("5-fold", 20, {"folds": 5}),
    ("3-fold, 5 repeats", 6, {"folds": 3, "repeats": 5}),
]


def accuracy(x: Floats, y: Ints, train: Ints, test: Ints) -> float:
    design = np.column_stack([x, np.ones(len(x))])
    weights = np.linalg.solve(design[train].T @ design[train], design[train].T @ (2 * y[train] - 1))
    return float(np.mean((design[test] @ weights > 0) == y[test]))


def alarms(seed: int, origins: int | None, fields: dict[str, Any]) -> tuple[bool, bool, bool]:
    """Of the plain test, of the corrected one, and of the verdict."""
    random = np.random.RandomState(seed)
    y, groups = random.permutation(ROWS) % 2, np.arange(ROWS) % (origins or 1)
    strength = 0.5 + (0.35 * random.normal(size=(origins, 10))[groups] if origins else 0)
    x = random.normal(size=(ROWS, 10)) + strength * (y[:, None] - 0.5)
    named = Coded(groups, list(map(str, range(origins)))) if origins else None
    plan = plan_outer(Problem(CLASSIFICATION, y, ["0", "1"], np.arange(ROWS), 1, named), SplitSpec(**fields), seed)
    differences = [accuracy(x[:, :5], y, *pair) - accuracy(x[:, 5:], y, *pair) for pair in plan.splits]
    found = estimate(differences, plan.chosen, origins)
    corrected = (test := paired_test(found, 0)) is not None and test.p < ALPHA
    plain = bool(stats.ttest_1samp(differences, 0).pvalue < ALPHA)
    alike = any(notice.code == "one_class_test_sets" for notice in plan.notices)
    objection = why_no_winner(plan.spec, origins, found.distinct_splits, one_class_tests=alike)
    return plain, corrected, corrected and not objection


def main(datasets: str = "200") -> None:
    print("| Design | Origins | Plain t-test | Corrected | Winner named |\n|---|---|---|---|---|")
    for title, origins, fields in DESIGNS:
        rates = np.mean([alarms(seed, origins, fields) for seed in range(int(datasets))], axis=0)
        print(f"| {title} | {origins or 'none'} | {' | '.join(f'{rate:.3f}' for rate in rates)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
