"""Whether the answer holds on new data: its test against chance, its choice, and its expected score and interval.

Each simulated study goes through the product's own answer. The methods are ridge regressions, on some of the columns
or on random features of them. The truth is the score of a method fitted on all rows, on new rows from new origins.

    python benchmarks/answers.py [STUDIES]
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.data.table import Coded, Table
from doubleloop.experiment.spec import DatasetEntry
from doubleloop.inference.scales import Z
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.permutations import permuted, scheme_of
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.results.answer.expectation import expectation_of
from doubleloop.results.answer.recommendation import Recommendation
from doubleloop.results.answer.signal import signal_of
from doubleloop.results.in_memory import GivenCells, GivenEntry, scored_cell
from doubleloop.results.view import View
from doubleloop.spec.base import TaskName
from doubleloop.tasks import TASKS
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score_at

COLUMNS = 12
METRICS = {"classification": "roc_auc", "regression": "r2", "survival": "concordance"}
TARGETS = {"classification": "Classes", "regression": "Numbers", "survival": "Survival"}
NEW_ROWS = 3000
# The bootstrap takes longest, and its mean needs the fewest studies.
BOOTSTRAP_EVERY = 4


@dataclass(frozen=True)
class Design:
    """A kind of study. Origins of under 10 rows are patients, who have one outcome, and larger ones are clinics."""

    task: TaskName
    rows: int
    methods: int
    origins: int = 0

    @property
    def size(self) -> str:
        """Its rows and any origins, in words."""
        origins = f", {self.origins} {'patients' if self.has_patients else 'clinics'}" if self.origins else ""
        return f"{self.rows}{origins}"

    @property
    def has_patients(self) -> bool:
        """Whether its rows are repeated measures."""
        return 0 < self.rows < 10 * self.origins

    def strengths(self) -> dict[str, float]:
        """The signal's standard deviation, in units of the noise's. The weak one gives a test middling power."""
        units = self.origins if self.has_patients else self.rows
        return {"none": 0, "weak": (5.5 if self.task != "regression" else 4.2) / units**0.5, "strong": 1.5}


DESIGNS = [
    Design("classification", 40, 2),
    Design("classification", 60, 8),
    Design("classification", 200, 20),
    Design("classification", 1000, 4),
    Design("classification", 240, 4, origins=3),
    Design("classification", 240, 4, origins=8),
    Design("classification", 300, 4, origins=20),
    Design("classification", 192, 4, origins=32),
    Design("regression", 40, 4),
    Design("regression", 200, 8),
    Design("regression", 240, 4, origins=4),
    Design("regression", 200, 4, origins=50),
    Design("survival", 60, 4),
    Design("survival", 200, 4),
    Design("survival", 200, 2, origins=5),
]


def draw(design: Design, strength: float, rows: int, random: np.random.Generator) -> tuple[Floats, Problem]:
    """Rows of the design's population. Clinics differ in their outcomes' level and in the signal's strength."""
    origin = np.arange(rows) // (design.rows // design.origins if design.origins else 1)
    unit = origin if design.has_patients else np.arange(rows)
    x = random.normal(size=(rows, COLUMNS))[unit]
    weights = 0.75 ** np.arange(COLUMNS)
    signal = strength * (0.95 * x @ weights / np.linalg.norm(weights) + 0.3 * x[:, 0] * x[:, 1])
    if design.has_patients:
        x = x + 0.5 * random.normal(size=x.shape)
    elif design.origins:
        signal = signal * random.lognormal(0, 0.25, rows)[origin] + random.normal(0, 0.3, rows)[origin]
    outcome = signal + random.normal(size=rows)[unit]
    y: Array = outcome
    if design.task == "classification":
        y = (outcome > 0.2).astype(np.intp)
    elif design.task == "survival":
        censored_at = np.exp(random.normal(0.7, 1, rows))[unit]
        y = np.column_stack([np.exp(-outcome) <= censored_at, np.minimum(np.exp(-outcome), censored_at)])
    origins = Coded(origin, [str(code) for code in range(origin.max() + 1)]) if design.origins else None
    classes = ["no", "yes"] if design.task == "classification" else []
    return x, Problem(TASKS[design.task], y, classes, np.arange(rows), origins=origins)


class Method:
    """A ridge regression: every other one on two thirds of the columns, and the rest on random features of all."""

    def __init__(self, number: int) -> None:
        random = np.random.default_rng(number)
        self.is_linear = number % 2 == 0
        self._columns = random.permutation(COLUMNS)[: COLUMNS if number == 0 else 2 * COLUMNS // 3]
        self._directions = random.normal(0, 0.35, size=(COLUMNS, 30))
        self._offsets = random.normal(size=30)
        estimator = "linear_regression" if self.is_linear else "mlp"
        self.spec = ResolvedMethod(name=f"m{number}", estimator=estimator, preprocess=[])

    def features(self, x: Floats) -> Floats:
        """The columns that it regresses on."""
        return x[:, self._columns] if self.is_linear else np.tanh(x @ self._directions + self._offsets)


def predict(training: Floats, target: Floats, tested: Floats, problem: Problem) -> Output:
    """The output of a ridge regression for the tested rows."""
    centre = training.mean(axis=0)
    centred = training - centre
    weights = np.linalg.solve(centred.T @ centred + 10 * np.eye(len(centre)), centred.T @ target)
    scores = (tested - centre) @ weights + target.mean()
    if not problem.classes:
        return Output(scores)
    return Output((scores > 0.5).astype(np.intp), np.column_stack([-scores, scores]))


class Fitter:
    """Fits the methods on parts of one study's rows."""

    def __init__(self, methods: list[Method], x: Floats, problem: Problem) -> None:
        self.features = [method.features(x) for method in methods]
        self.problem = problem

    def target(self, train: Ints) -> Floats:
        """What the methods regress on: the outcome, or the log-rank scores of the training rows."""
        if self.problem.times is None:
            return self.problem.y[train].astype(float)
        return self.problem.task.outcome_scores(self.problem.subset(train))[:, 0]

    def outputs(self, train: Ints, test: Ints) -> list[Output]:
        """Each method's output for the test rows."""
        target = self.target(train)
        return [predict(x[train], target, x[test], self.problem) for x in self.features]

    def mean_scores(self, splits: list[tuple[Ints, Ints]]) -> Floats:
        """Each method's mean score over these splits."""
        metric = METRICS[self.problem.task.name]
        scores = [
            [score_at(metric, self.problem, test, output).value for output in self.outputs(train, test)]
            for train, test in splits
        ]
        return np.asarray(np.nanmean(np.array(scores, float), axis=0))


def folds(problem: Problem, count: int, seed: int) -> tuple[SplitSpec, Splits]:
    """Stratified folds that keep each origin whole."""
    spec = SplitSpec.model_validate({"kind": "kfold", "folds": min(count, problem.independent_count())})
    plan = plan_outer(problem, spec, seed)
    return plan.spec, plan.splits


def no_table() -> Table:
    """The answer reads no column of the table."""
    raise NotImplementedError


def recommendations(methods: list[Method], fitter: Fitter, seed: int) -> tuple[Recommendation, Recommendation]:
    """The product's recommendation with the inner loops' scores, and without them."""
    problem = fitter.problem
    metric = METRICS[problem.task.name]
    outer, splits = folds(problem, 5, seed)
    spec = DatasetEntry(dataset="d", name="d", task=problem.task.name, outer=outer, metrics=[metric])
    entry = GivenEntry(spec, [method.spec for method in methods], problem, splits, no_table)
    cells: dict[tuple[int, ...], list[Any]] = {(0, method): [] for method in range(len(methods))}
    for split, (train, test) in enumerate(splits):
        _, inner = folds(problem.subset(train), 4, seed)
        inner_scores = fitter.mean_scores([(train[fitted], train[held]) for fitted, held in inner])
        for method, output in enumerate(fitter.outputs(train, test)):
            cells[0, method].append(scored_cell(entry, split, output)._replace(inner_score=inner_scores[method]))
    bare = {key: [cell._replace(inner_score=None) for cell in of_method] for key, of_method in cells.items()}
    with_inner, without = (
        Recommendation(View(GivenCells("d", [entry], each)), entry, metric) for each in (cells, bare)
    )
    return with_inner, without


def truth_of(design: Design, method: Method, fitter: Fitter, x: Floats, new: tuple[Floats, Problem]) -> float:
    """The score of the method, fitted on all rows: over the new rows, or on average at the new clinics."""
    new_x, problem = new
    target = fitter.target(np.arange(len(x)))
    output = predict(method.features(x), target, method.features(new_x), problem)
    # As many clinics together as a test set holds.
    size = design.rows // min(design.origins, 5) if design.origins and not design.has_patients else NEW_ROWS // 3
    groups = np.arange(NEW_ROWS // size * size).reshape(-1, size)
    scores = [score_at(METRICS[design.task], problem, rows, output.take(rows)).value for rows in groups]
    return fmean(score for score in scores if score is not None)


def study(design: Design, signal_name: str, seed: int) -> dict[str, Any]:
    """One simulated study: what the answer says, and what is true."""
    random = np.random.default_rng([seed, design.rows, design.methods])
    strength = design.strengths()[signal_name]
    x, problem = draw(design, strength, design.rows, random)
    methods = [Method(number) for number in range(design.methods)]
    fitter = Fitter(methods, x, problem)
    recommendation, by_bootstrap = recommendations(methods, fitter, seed)
    signal = signal_of(recommendation)
    expectation = expectation_of(recommendation, recommendation.chosen, signal)
    new = draw(design, strength, NEW_ROWS, random)
    truths = {
        method: truth_of(design, methods[method], fitter, x, new)
        for method in {recommendation.chosen.track.method, recommendation.best.track.method}
    }
    if not strength and design.task != "regression":
        # Any ranking of noise scores a half, which the new rows would only blur.
        truths = dict.fromkeys(truths, 0.5)
    result: dict[str, Any] = {
        "beats_chance": signal.beats_chance,
        "truth": truths[recommendation.chosen.track.method],
        "leader_truth": truths[recommendation.best.track.method],
        "leader_score": recommendation.best.value,
        "expected": expectation.value,
        "low": expectation.low,
        "high": expectation.high,
        "by_bootstrap": by_bootstrap.expected(by_bootstrap.chosen) if seed % BOOTSTRAP_EVERY == 0 else np.nan,
    }
    if signal_name == "weak":
        result["best_mean"] = max(fmean(each.by_split.values()) for each in recommendation.candidates)
        result["permuted"] = list(permuted_bests(methods, x, problem, seed))
    return result


def permuted_bests(methods: list[Method], x: Floats, problem: Problem, seed: int) -> Iterator[float]:
    """The best method's mean score in a few permutations. Those of all the studies make one null distribution."""
    for number in range(3):
        shuffled = permuted(problem, scheme_of(problem), seed, number)
        yield float(Fitter(methods, x, shuffled).mean_scores(list(folds(shuffled, 5, seed)[1])).max())


def figures(studies: pd.DataFrame) -> dict[str, float]:
    """What the studies of one design and strength come to."""
    errors = studies.expected - studies.truth
    covered = (studies.low <= studies.truth) & (studies.truth <= studies.high)
    summary = {
        "beats chance": studies.beats_chance.mean(),
        "regret": (studies.leader_truth - studies.truth).mean(),
        "leader's bias": (studies.leader_score - studies.leader_truth).mean(),
        "bias": errors.mean(),
        "bootstrap's bias": (studies.by_bootstrap - studies.truth).mean(),
        "coverage": covered.mean(),
        "width": (studies.high - studies.low).mean() / (2 * Z * errors.std()),
    }
    if "permuted" in studies:
        summary["permutation's power"] = (studies.best_mean > np.quantile(studies.permuted.sum(), 0.95)).mean()
    return summary


def figures_of(design: Design, count: int) -> pd.DataFrame:
    """A row of figures for each strength of signal."""
    by_signal = {
        name: figures(pd.DataFrame(study(design, name, seed) for seed in range(count))) for name in design.strengths()
    }
    return pd.DataFrame.from_dict(by_signal, orient="index")


def row_of(design: Design, found: pd.DataFrame) -> str:
    """The design's line of the table, which ends with the worst figures of the three strengths."""
    power, by_permutation = found["beats chance"]["weak"], found["permutation's power"]["weak"]
    cells = [
        TARGETS[design.task],
        design.size,
        str(design.methods),
        f"{found['beats chance']['none']:.2f}",
        f"{power:.2f}, {by_permutation:.2f}",
        *(f"{max(found[name], key=abs):.3f}" for name in ("bias", "bootstrap's bias")),
        f"{found['coverage'].min():.2f}",
        f"{found['width'].max():.2f}",
    ]
    return f"| {' | '.join(cells)} |"


def totals(found: pd.DataFrame) -> list[str]:
    """What all the designs come to."""
    overall, on_noise, weak = found.mean(), found.loc["none"].mean(), found.loc["weak"].mean()
    by_permutation = weak["permutation's power"]
    of_leader = on_noise["leader's bias"]
    by_bootstrap = overall["bootstrap's bias"]
    return [
        f"raised false alarms in {on_noise['beats chance']:.1%} of the studies",
        f"its power was {weak['beats chance']:.2f}",
        f"a permutation test of the best method's score had {by_permutation:.2f}",
        f"on average {-overall['regret']:.3f} better than the one with the best test score",
        f"more than {found['regret'].max():.3f} worse",
        f"the best test score was {of_leader:.3f} too high",
        f"had a mean error of {abs(on_noise['bias']):.3f}",
        f"that expected score was {-overall['bias']:.3f} too low",
        f"{-by_bootstrap:.3f} too low when corrected by the bootstrap",
        f"held the truth in {overall['coverage']:.0%} of the studies",
        f"{overall['width']:.1f} times as wide",
    ]


def main(count: int) -> None:
    """Print the figures as docs/evidence.md quotes them."""
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        by_design = list(pool.map(partial(figures_of, count=count), DESIGNS))
    print(*totals(pd.concat(by_design)), *map(row_of, DESIGNS, by_design), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 80)
