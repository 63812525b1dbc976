"""False alarms, power and the coverage of intervals, in studies with few origins.

Each dataset has three sets of five features. The first two are drawn alike, so methods on them are equally good, and
the third tells more. Where origins differ, each feature's strength varies from origin to origin. The stable learner is
least squares, the unstable one is an unpruned tree, and the score is AUC.

    python benchmarks/few_origins.py [DATASETS]
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from doubleloop.arrays import Floats, Ints
from doubleloop.data.table import Coded
from doubleloop.inference import designs
from doubleloop.inference.comparing import ALPHA, paired_test
from doubleloop.inference.estimates import Estimate, estimate
from doubleloop.inference.meta_analysis import effect_of, meta_analysis
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.row_estimates import paired_error, row_estimate
from doubleloop.inference.scales import Scale, Z
from doubleloop.resampling.plan import OuterPlan, plan_outer
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

# The rows of each origin, by the number of origins.
ROWS = {3: 80, 4: 60, 5: 48, 8: 30, 20: 16}
SPREADS = {"alike": 0.0, "differ": 0.35}
STRENGTHS = np.repeat([0.5, 0.5, 0.9], 5)
ONE_OUT, HOLDOUTS = "leave_one_origin_out", "holdout"
FRESH_ROWS = 1500
AUC = Scale(0, 1)
# The weights that give the difference of the two equally good methods, and the lead of the third.
EQUALS, UNEQUALS = [1, -1, 0], [-1, 0, 1]

Model = Callable[[Floats], Floats]
# What one dataset gave, by the name of each figure.
Trial = dict[str, Any]


def least_squares(x: Floats, y: Ints) -> Model:
    """The stable learner."""
    centred = x - x.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred, centred.T @ y)
    return lambda rows: rows @ weights


def tree(x: Floats, y: Ints) -> Model:
    """The unstable learner. On two classes, a regression tree splits as Gini's does, and is quicker to call."""
    fitted = DecisionTreeRegressor(random_state=0).fit(x, y.astype(float), check_input=False)
    return lambda rows: np.asarray(fitted.predict(rows, check_input=False))


LEARNERS = {"stable": least_squares, "unstable": tree}


def auc(y: Ints, scores: Floats) -> float:
    """The area under the ROC curve, without scikit-learn's checks."""
    negatives, positives = np.sort(scores[y == 0]), scores[y == 1]
    return (
        float(np.mean(negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")))
        / 2
        / len(negatives)
    )


@cache
def problem_of(origins: int) -> Problem:
    """Each origin has as many rows of one class as of the other."""
    rows = np.arange(origins * ROWS[origins])
    named = Coded(rows // ROWS[origins], list(map(str, range(origins))))
    return Problem(CLASSIFICATION, rows % 2, ["0", "1"], rows, 1, named)


@cache
def plan_of(origins: int, kind: str, seed: int) -> OuterPlan:
    """The service's own splits."""
    return plan_outer(problem_of(origins), SplitSpec(kind=kind), seed)


@dataclass(frozen=True)
class Study:
    """One generated dataset, and fresh rows from each of its origins and from a new one."""

    origins: int
    seed: int
    x: Floats
    fresh: Floats

    @classmethod
    def draw(cls, origins: int, spread: float, seed: int) -> "Study":
        random, problem = np.random.default_rng([origins, seed]), problem_of(origins)
        strengths = STRENGTHS + spread * random.normal(size=(origins + 1, len(STRENGTHS)))
        x = random.normal(size=(len(problem.y), len(STRENGTHS))) + strengths[problem.groups] * (
            problem.y[:, None] - 0.5
        )
        fresh = random.normal(size=(FRESH_ROWS, len(STRENGTHS))) + strengths[:, None] * (FRESH_Y[:, None] - 0.5)
        return cls(origins, seed, x.astype(np.float32), fresh.astype(np.float32))


FRESH_Y = np.arange(FRESH_ROWS) % 2
SETS = (slice(0, 5), slice(5, 10), slice(10, 15))


def trial(study: Study, learner: str) -> Trial:
    """The scores of both designs, and the intervals that are made from rows."""
    y, found = problem_of(study.origins).y, dict[str, Any]()
    for kind in (HOLDOUTS, ONE_OUT):
        splits = list(plan_of(study.origins, kind, study.seed % 20).splits)
        fitted = {train.tobytes(): train for train, _ in splits}
        models = {key: [LEARNERS[learner](study.x[rows, own], y[rows]) for own in SETS] for key, rows in fitted.items()}
        by_split = [(test, models[train.tobytes()]) for train, test in splits]
        found[kind] = np.array(
            [[auc(y[t], m(study.x[t, own])) for m, own in zip(ms, SETS, strict=True)] for t, ms in by_split]
        )
    return found | from_rows(study, by_split, found[ONE_OUT])


def from_rows(study: Study, by_origin: list[tuple[Ints, list[Model]]], scores: Floats) -> Trial:
    """Whether each interval holds what the same fitted models score on fresh rows."""
    problem, covered, errors, true = problem_of(study.origins), [], [], []
    effects: list[tuple[float, float]] = []
    for origin, (test, models) in enumerate(by_origin):
        said = [np.repeat(models[each](study.x[test, SETS[each]])[:, None], 2, axis=1) for each in (0, 1)]
        a, b = (Pool(problem, [Tested(0, test, Output(problem.y[test], each), np.zeros(2))]) for each in said)
        true.append([auc(FRESH_Y, models[each](study.fresh[origin, :, SETS[each]])) for each in (0, 1)])
        own = row_estimate(a, "roc_auc", scores[origin, 0], by_origin=False)
        covered += [] if own.low is None else [holds((own.low, own.high), true[-1][0])]
        effects += filter(None, [effect_of(own, AUC)])
        errors.append(paired_error(a, b, "roc_auc") or 0)
    pooled, at_a_new_one = meta_analysis(effects, AUC), auc(FRESH_Y, by_origin[0][1][0](study.fresh[-1, :, SETS[0]]))
    difference, half = float(np.mean(scores[:, 0] - scores[:, 1])), Z * math.hypot(*errors) / len(errors)
    return {
        "one origin": np.mean(covered),
        "these origins": abs(difference - np.mean(np.subtract(*np.transpose(true)))) <= half,
        "excludes 0": abs(difference) > half,
        "pooled": pooled.interval,
        "true logit": np.mean([AUC.to(each) for each, _ in true]),
        "prediction": holds(pooled.prediction, at_a_new_one),
    }


def holds(ends: tuple[Any, Any], value: float) -> float:
    """1 if the interval holds the value, 0 if not, and NaN if there is none."""
    return math.nan if ends[0] is None else float(ends[0] <= value <= ends[1])


def trials(origins: int, spread: str, datasets: int) -> dict[str, list[Trial]]:
    """By learner."""
    found = defaultdict(list)
    with config_context(skip_parameter_validation=True):
        for seed in range(datasets):
            study = Study.draw(origins, SPREADS[spread], seed)
            for learner in LEARNERS:
                found[learner].append(trial(study, learner))
    return found


def estimates(origins: int, kind: str, found: list[Trial], weights: list[int]) -> Iterator[Estimate]:
    """Of this weighted sum of the three methods' scores, in each dataset."""
    for seed, each in enumerate(found):
        plan = plan_of(origins, kind, seed % 20)
        yield estimate((each[kind] @ weights).tolist(), plan.chosen, origins, load(plan.spec))


def winners(
    origins: int, kind: str, found: list[Trial], weights: list[int], *, plain: bool = False, level: float | None = None
) -> float:
    """The share of datasets with a winner: by the verdict, or by the plain t-test."""
    outer, named = load(plan_of(origins, kind, 0).spec), []
    level = level or (ALPHA if plain else designs.level_for(outer, origins))
    for each in estimates(origins, kind, found, weights):
        if plain:
            each = replace(each, standard_error=(each.sd or 0) / each.distinct_splits**0.5)
        test = paired_test(each, 0)
        named.append(bool(test and test.p < level and not designs.why_no_winner(outer, origins, each.distinct_splits)))
    return float(np.mean(named))


def coverages(origins: int, found: list[Trial]) -> list[float]:
    """Of the mean in both designs, and of the intervals from rows."""
    of_means = []
    for kind in (ONE_OUT, HOLDOUTS):
        true = float(np.mean([each[kind][:, 0].mean() for each in found]))
        of_means.append([holds(each.interval(AUC), true) for each in estimates(origins, kind, found, [1, 0, 0])])
    true = AUC.back(float(np.mean([each["true logit"] for each in found])))
    pooled = [holds(each["pooled"], true) for each in found]
    own, prediction, *paired = (
        [each[name] for each in found] for name in ("one origin", "prediction", "these origins", "excludes 0")
    )
    return [float(np.nanmean(each)) for each in (*of_means, own, pooled, prediction, *paired)]


def alarms_and_power(origins: int, kind: str, found: list[Trial]) -> list[float]:
    """The verdict's false alarms and power, and the plain t-test's false alarms."""
    return [
        winners(origins, kind, found, EQUALS),
        winners(origins, kind, found, UNEQUALS),
        winners(origins, kind, found, EQUALS, plain=True),
    ]


def print_figures(results: dict[tuple[int, str], dict[str, list[Trial]]]) -> None:
    """As docs/evidence.md quotes them. A cell is the range over both learners, and over both kinds of origins."""

    def cases(origins: int) -> list[list[Trial]]:
        return [results[origins, spread][learner] for spread, learner in product(SPREADS, LEARNERS)]

    def ranges(figures: list[list[float]]) -> str:
        return " | ".join(f"{column.min():.3f} to {column.max():.3f}" for column in np.transpose(figures))

    for (kind, title), origins in product({ONE_OUT: "Each origin left out", HOLDOUTS: "10 hold-outs"}.items(), ROWS):
        print(f"| {title} | {origins} | {ranges([alarms_and_power(origins, kind, each) for each in cases(origins)])} |")
    at_usual_level = max(winners(max(ROWS), HOLDOUTS, each, EQUALS, level=ALPHA) for each in cases(max(ROWS)))
    print(f"a level of {ALPHA} would give up to {at_usual_level:.3f} false alarms")
    for origins in ROWS:
        print(f"| {origins} | {ranges([coverages(origins, each) for each in cases(origins)])} |")


def simulate(datasets: int) -> dict[tuple[int, str], dict[str, list[Trial]]]:
    """By the number of origins, and by whether they differ."""
    cases = list(product(ROWS, SPREADS))
    with ProcessPoolExecutor() as pool:
        return dict(zip(cases, pool.map(trials, *zip(*cases, strict=True), [datasets] * len(cases)), strict=True))


if __name__ == "__main__":
    print_figures(simulate(int(sys.argv[1]) if len(sys.argv) > 1 else 2000))
