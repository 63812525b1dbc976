"""Whether a stated sensitivity holds on new rows, and how often the intervals of the subgroups' gaps cover.

python benchmarks/one_model.py [STUDIES]
"""

import sys
from collections import defaultdict
from dataclasses import replace
from itertools import product

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded, Column
from doubleloop.inference.calibration import calibration_fields
from doubleloop.inference.gaps import gap_between
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.rates import rates
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.plain import Fold

STRENGTHS = np.array([1, 0.8, 0.5, 0.3, 0, 0, 0, 0])
NEW_ROWS = 3000
ROWS_FOR_THE_TRUTH = 100_000
ESTIMATORS = {"logistic_regression": {}, "svm": {}, "random_forest": {"n_estimators": 50}, "knn": {"n_neighbors": 15}}
TITLES = {
    "logistic_regression": "Logistic regression",
    "svm": "SVM",
    "random_forest": "Random forest",
    "knn": "15 nearest neighbours",
}
RATES = ("sensitivity", "specificity")
# The rows of each of the two groups, the rows of a patient, and whether the model is cross-validated or given.
GAP_DESIGNS = [(40, 200, 1, False), (100, 100, 1, False), (200, 700, 1, False), (200, 400, 4, False)]
GAP_DESIGNS += [(60, 200, 1, True), (200, 700, 1, True)]


def problem_of(y: Ints, patients: Ints | None = None) -> Problem:
    origins = None if patients is None else Coded(patients, [])
    return Problem(CLASSIFICATION, y, ["0", "1"], np.arange(len(y)), 1, origins)


def rate_on_new_rows(estimator: str, rate: str, rows: int, intercept: float, seed: int) -> float:
    """The rate on new rows of a method whose threshold was chosen for 0.9 of it."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows + NEW_ROWS, len(STRENGTHS)))
    y = (random.logistic(size=len(x)) < intercept + x @ STRENGTHS).astype(int)
    columns = [Column(f"x{index}", "numeric", 0, True, 0, 0) for index in range(x.shape[1])]
    written = {"estimator": estimator, "params": ESTIMATORS[estimator], "threshold": {rate: 0.9}}
    method, _ = resolve_method(Method.model_validate(written), [CLASSIFICATION], seed, x.shape[1])
    recipe = recipe_of(method, {}, CLASSIFICATION, seed)
    train, test = np.split(np.arange(len(y)), [rows])
    problem = replace(problem_of(y), features=columns)
    fold = Fold(problem, Features(x, x.shape[1], False), train, test, seed, True, True, 2**30)
    predicted = Fitter(fold, shortcuts=True, with_probabilities=True).block([recipe])(recipe).output.predicted
    side = int(rate == "sensitivity")
    return float(np.mean(predicted[y[test] == side] == side))


def group_of(rows: int, visits: int, is_first: bool, random: np.random.Generator) -> tuple[Floats, Ints]:
    """A group's features and outcomes. In the first, the outcome is rarer and the features tell less."""
    x = np.repeat(random.normal(size=(rows // visits, len(STRENGTHS))), visits, axis=0)
    luck = np.repeat(random.logistic(size=rows // visits), visits)
    logits = -0.7 + 0.7 * x @ STRENGTHS if is_first else x @ STRENGTHS
    return x + 0.3 * random.normal(size=x.shape), (luck < logits).astype(int)


def figures_of(risks: Floats, y: Ints, visits: int) -> dict[str, RowEstimate]:
    output = Output((risks >= 0.4).astype(int), probability=np.column_stack([1 - risks, risks]))
    patients = np.arange(len(y)) // visits if visits > 1 else None
    pool = Pool(problem_of(y, patients), [Tested(0, np.arange(len(y)), output, np.full(2, 0.5))])
    figures = {"roc_auc": row_estimate(pool, "roc_auc", pool.score("roc_auc").value, by_origin=resamples_origins(pool))}
    fields = calibration_fields(pool, 1)
    for name in ("intercept", "slope", "observed_expected"):
        figures[name] = RowEstimate(fields[name], None, fields[f"{name}_low"], fields[f"{name}_high"])
    return figures | rates(pool, 1, 0.4)


def true_gaps(weights: Floats, intercept: float, population: list[tuple[Floats, Ints]]) -> dict[str, float]:
    first, second = (figures_of(special.expit(intercept + x @ weights), y, 1) for x, y in population)
    return {name: gap_between(first[name], second[name]).value or 0 for name in first}


def gap_coverage(first_rows: int, second_rows: int, visits: int, is_fitted: bool, studies: int) -> dict[str, float]:
    """For a fitted model, the truth is the gap of the model that is fitted on all the study's rows."""
    random = np.random.default_rng(0)
    size = ROWS_FOR_THE_TRUTH // 5 if is_fitted else ROWS_FOR_THE_TRUTH
    population = [group_of(size, 1, is_first, random) for is_first in (True, False)]
    truth = true_gaps(STRENGTHS, 0, population)
    covered = defaultdict(list)
    for _ in range(studies):
        groups = [group_of(first_rows, visits, True, random), group_of(second_rows, visits, False, random)]
        x, y = (np.concatenate(parts) for parts in zip(*groups, strict=True))
        risks = special.expit(x @ STRENGTHS)
        if is_fitted:
            for train, test in GroupKFold(10).split(x, y, random.permutation(len(y))):
                risks[test] = LogisticRegression().fit(x[train], y[train]).predict_proba(x[test])[:, 1]
            model = LogisticRegression().fit(x, y)
            truth = true_gaps(model.coef_[0], model.intercept_[0], population)
        first = figures_of(risks[:first_rows], y[:first_rows], visits)
        second = figures_of(risks[first_rows:], y[first_rows:], visits)
        for name, value in truth.items():
            gap = gap_between(first[name], second[name])
            if gap.low is not None and gap.high is not None:
                covered[name].append(gap.low <= value <= gap.high)
    return {name: float(np.mean(hits)) for name, hits in covered.items()}


def mean_rates(estimator: str, rate: str, studies: int) -> str:
    """The range of the mean rate on new rows, over two sizes of study and two shares of positive rows."""
    means = [
        np.mean([rate_on_new_rows(estimator, rate, rows, intercept, seed) for seed in range(studies)])
        for rows, intercept in product((100, 500), (-1.5, 0))
    ]
    return f"{min(means):.3f} to {max(means):.3f}"


def main(studies: int) -> None:
    """Print the figures as docs/evidence.md quotes them."""
    for estimator, title in TITLES.items():
        sensitivity, specificity = (mean_rates(estimator, rate, studies // 10) for rate in RATES)
        print(f"| {title} | {sensitivity} | {specificity} |", flush=True)
    shares = [(share, name) for design in GAP_DESIGNS for name, share in gap_coverage(*design, studies).items()]
    (least, of_least), (most, _) = min(shares), max(shares)
    print(f"held the true gap in {least:.1%} to {most:.1%} of the studies")
    print(f"{of_least} covered least")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
