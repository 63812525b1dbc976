"""Measure the rates of `app/doubleloop/costs/rates.json`: what each learner's amounts of work take.

`python benchmarks/rates.py [LEARNER ...]` times real fits on generated tables, in processor seconds on one core, and
finds the rates that make the learners' formulas give those times. Run it after adding a learner or making one faster.
"""

import os

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import nnls

from doubleloop.costs import rates
from doubleloop.costs.catalogue import ENCODING, formula_of
from doubleloop.costs.rates import Way, amounts_of
from doubleloop.costs.shape import Shape
from doubleloop.costs.speed import probe_seconds
from doubleloop.costs.steps import encoding_params
from doubleloop.data.table import Column
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.steps import STEPS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.spec.base import Params
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.track import Track
from doubleloop.tasks import TASKS
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.cells import compute
from doubleloop_worker.training.shortcuts import shortcut_of
from doubleloop_worker.training.shortcuts.guards import warm_kernels

# Each ladder has so many columns, and its first rows. It triples the rows until a block takes long enough.
LADDERS = [(5, 200), (12, 100), (30, 150), (100, 120), (1000, 60)]
LONG_ENOUGH = 0.12
MOST_VALUES = 1_500_000
MOST_ROWS = 70_000
MEMORY_BYTES = 4096 << 20
# By variant: a metric of predictions alone, and one that needs scores.
METRICS = {
    "classification": ("accuracy", "brier_score"),
    "regression": ("r2", "r2"),
    "survival": ("concordance", "integrated_brier_score"),
}
# Besides its default grid, the settings under which a learner is measured, in turn.
_FORESTS: list[Params] = [{"n_estimators": 10}, {"n_estimators": 40}]
SETTINGS: dict[str, list[Params]] = {
    "random_forest": _FORESTS,
    "extra_trees": _FORESTS,
    "gradient_boosting": [
        {"early_stopping": False},
        {"early_stopping": False, "max_bins": 32},
        {"early_stopping": False, "max_leaf_nodes": 127, "max_features": 0.5},
    ],
    "svm": [{}, {}, {}, {"kernel": "linear", "C": 0.1}],
    "logistic_regression": [{}, {}, {"solver": "saga"}],
    "cox": [{}, {}, {"l1_ratio": 0.5, "alpha": 0.03}],
    "lda": [{}, {"solver": "svd"}],
    "select_k_best": [{"k": 3}, {"k": 3}, {"k": 3, "score_func": "mutual_info_classif"}],
    "select_percentile": [{}, {}, {"score_func": "mutual_info_classif"}],
    "pca": [{"n_components": 4}, {}],
    "rfe": [{"step": 0.1}, {"step": 0.03}, {"step": 0.3, "estimator": "random_forest"}],
}
ENCODINGS = ["median", "median", "knn", "median", "iterative"]
# The cost is in proportion to these, so a fraction of each is measured.
ROUNDS = ("max_iter", "n_estimators", "iterations")


@dataclass(frozen=True)
class Timing:
    """The seconds that one block took on the reference machine."""

    shape: Shape
    block: list[Params]
    seconds: float


def generated(task: Task, shape: Shape, random: np.random.Generator) -> tuple[Problem, Features]:
    """Standardised, correlated columns, and a target that a few of them explain in part."""
    rows = int(shape.rows + shape.test_rows)
    columns = int(shape.columns)
    factors = random.normal(size=(rows, 4))
    x = 0.8 * random.normal(size=(rows, columns)) + factors @ random.normal(size=(4, columns)) * 0.3
    if shape.distinct < 100:
        x = np.round(x * shape.distinct / 6) * 6 / shape.distinct
    signal = x[:, 0] + x[:, 1] * x[:, 2] / 2 + np.abs(x[:, 3]) + factors[:, 0] / 2
    outcome = signal + random.normal(size=rows) * random.choice([0.5, 1])
    outcome = (outcome - outcome.mean()) / outcome.std()
    y, _ = task.example_targets(outcome, shape.classes)
    numeric = int(shape.numeric)
    levels = int(shape.levels / max(shape.categorical, 1))
    x[:, numeric:] = random.integers(max(levels, 1), size=(rows, columns - numeric))
    if shape.has_gaps:
        x[:, :numeric][random.random((rows, numeric)) < 0.03] = np.nan
    described = [Column(f"x{i}", "numeric" if i < numeric else "categorical", 0, True, 0, 0) for i in range(columns)]
    classes = [str(code) for code in range(shape.classes)]
    problem = Problem(task, y, classes, np.arange(rows), 1 if shape.classes == 2 else None, features=described)
    names = [[str(level) for level in range(levels)]] * (columns - numeric)
    return problem, Features(x, numeric, shape.has_gaps, names)


def block_seconds(track: Track, block: list[Params], data: tuple[Problem, Features], shape: Shape, way: Way) -> float:
    """The processor time that a trainer takes for these candidates."""
    positions = np.arange(len(data[0].y))
    recipes = dict(enumerate(map(track.recipe, block)))
    group = FitGroup(positions[: int(shape.rows)], positions[int(shape.rows) :], [list(recipes)], recipes)
    batch = Batch([group], "predictions" if way == "outer" else "scores", track.metrics, 0, way != "plain")
    times: list[float] = []
    # Short times are noisy.
    while not times or (len(times) < 5 and sum(times) < LONG_ENOUGH / 4):
        start = time.process_time()
        errors = [outcome.error for _, outcome, _ in compute(batch, *data, MEMORY_BYTES) if outcome.error]
        times.append(time.process_time() - start)
        if errors:
            raise ValueError(errors[0])
    return min(times)


def track_of(method: dict[str, Any], task: Task, shape: Shape) -> Track:
    """The track of a method as a user would write it."""
    resolved, _ = resolve_method(Method.model_validate(method), [task], 0, int(shape.columns))
    return Track(resolved, task, [METRICS[task.variant][shape.with_scores]], 0, [])


def time_estimator(name: str, task: Task, way: Way, shape: Shape, turn: int) -> Timing:
    """One block of the estimator's default grid, or one candidate."""
    random = np.random.default_rng(turn)
    learner = ESTIMATORS[name]
    variant = learner.variant(task)
    assert variant is not None
    settings = SETTINGS.get(name, [{}])
    params = settings[turn % len(settings)]
    params = params if params.keys() <= variant.parameters.keys() else {}
    scales_target = learner.scale_target and "scale_target" in task.method_options
    method = {"estimator": name, "params": params, "preprocess": [], "scale_target": scales_target}
    shape = replace(shape, with_scores=way == "outer" or (shape.with_scores and learner.probabilities))
    track = track_of(method | ({"grid": "default"} if variant.grid else {}), task, shape)
    if not learner.probabilities:
        track = replace(track, metrics=METRICS[task.variant][:1])
    assert track.fixed_proposals is not None
    candidates = track.fixed_proposals.candidates or [{}]
    blocks = track.blocks(candidates, 0).numbers
    numbers = blocks[random.integers(len(blocks))]
    if way != "inner" or turn % 4 == 3:
        numbers = [random.choice(numbers)]
    block = [
        {key: value // 4 if key in ROUNDS else value for key, value in candidates[number].items()} for number in numbers
    ]
    seconds = block_seconds(track, block, generated(task, shape, random), shape, way)
    return Timing(shape, [track.recipe(candidate).estimator.params for candidate in block], seconds)


def time_step(name: str, task: Task, way: Way, shape: Shape, turn: int) -> Timing:
    """What a step, or the encoding, adds to the time of a dummy."""
    random = np.random.default_rng(turn)
    shape = replace(shape, with_scores=False)
    method: dict[str, Any] = {"estimator": "dummy", "preprocess": []}
    alone = block_seconds(track_of(method, task, shape), [{}], generated(task, shape, random), shape, way)
    if name == ENCODING:
        coded = shape.numeric // 2 if turn % 2 else 0
        shape = replace(shape, numeric=shape.numeric - coded, categorical=coded, levels=coded * (2 + turn % 7))
        shape = replace(shape, has_gaps=turn % 4 != 1)
        # The slower ways would take minutes on the larger tables.
        method["impute"] = ENCODINGS[turn % len(ENCODINGS)] if shape.rows < 5000 and shape.numeric < 50 else "median"
    else:
        settings = SETTINGS.get(name, [{}]) if task.variant == "classification" else [{}]
        method["preprocess"] = [{"step": name, "params": settings[turn % len(settings)]}]
    track = track_of(method, task, shape)
    seconds = block_seconds(track, [{}], generated(task, shape, random), shape, way)
    recipe = track.recipe({})
    params = encoding_params(recipe) if name == ENCODING else recipe.steps[0].params
    return Timing(shape, [params], max(seconds - alone, seconds / 10))


def timings_of(name: str, task: Task, way: Way) -> Iterator[Timing]:
    """The learner's times on each ladder of shapes."""
    measure = time_estimator if name in ESTIMATORS else time_step
    formula = formula_of(name, task.variant)
    assert formula is not None
    # The first fit of a learner imports its library.
    measure(name, task, way, Shape(100, 20, 5, classes=2 if task.variant == "classification" else 0), 0)
    turn = 0
    for columns, rows in LADDERS:
        while rows * columns <= MOST_VALUES and rows <= MOST_ROWS:
            turn += 1
            random = np.random.default_rng([turn, 1])
            classes = int(random.choice([2, 2, 2, 5])) if task.variant == "classification" else 0
            shape = Shape(rows, rows // int(random.choice([2, 4, 9])), columns, classes=classes)
            shape = replace(shape, distinct=int(random.choice([255, 255, 12])), with_scores=bool(random.integers(2)))
            timing = measure(name, task, way, shape, turn)
            if way == "plain" or formula.suits_shortcut(timing.shape, timing.block[0], MEMORY_BYTES):
                yield timing
                if timing.seconds > LONG_ENOUGH:
                    break
            elif timing.seconds > 5 * LONG_ENOUGH:
                break
            rows *= 3


def series(names: list[str]) -> Iterator[tuple[str, str, Task, Way]]:
    """The key, the learner, the task and the way of each set of rates."""
    for name in names:
        learner = (ESTIMATORS | STEPS).get(name)
        for variant in METRICS:
            task = TASKS[variant]  # type: ignore[index]
            if learner and not learner.variant(task):
                continue
            # A step costs about the same whatever the target.
            label = variant if name in ESTIMATORS else "any"
            yield f"{name}/{label}/plain", name, task, "plain"
            if learner is None or shortcut_of(learner, task):
                yield f"{name}/{label}/inner", name, task, "inner"
                if name in ESTIMATORS:
                    yield f"{name}/{label}/outer", name, task, "outer"
            if name not in ESTIMATORS:
                break


def fitted_rates(name: str, task: Task, way: Way, timings: list[Timing]) -> tuple[dict[str, float], float]:
    """The rates, none below 0, with the least relative error; and the largest factor by which they miss a timing."""
    formula = formula_of(name, task.variant)
    assert formula is not None
    amounts = [amounts_of(formula, each.shape, each.block, way, len(each.block)) for each in timings]
    names = sorted({key for each in amounts for key, amount in each.items() if amount})
    matrix = np.array([[each.get(key, 0) for key in names] for each in amounts], float)
    seconds = np.array([each.seconds for each in timings])
    scales = matrix.max(axis=0)
    expected = seconds
    # Relative to the timings alone, too low an estimate would count for less than too high a one.
    for _ in range(5):
        weights = 1 / np.sqrt(seconds * expected)
        solution = nnls(matrix / scales * weights[:, None], seconds * weights)[0] / scales
        expected = np.maximum(matrix @ solution, seconds / 10)
    worst = float(np.exp(np.abs(np.log(expected / seconds)).max()))
    return {key: float(f"{rate:.3g}") for key, rate in zip(names, solution, strict=True) if rate}, worst


def main() -> None:
    """Measure the learners that are named, or all, and write their rates."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=[*ESTIMATORS, ENCODING, *STEPS])
    parser.add_argument("--timings", type=Path, help="A folder that keeps the timings, to try other formulas on them.")
    arguments = parser.parse_args()
    warm_kernels()
    measured = json.loads(rates.FILE.read_text())
    probe = float(np.median([probe_seconds() for _ in range(20)]))
    # Times are scaled to the machine of the first measurements, so that some learners can be measured elsewhere.
    speed = measured.setdefault("probe", {"seconds": float(f"{probe:.3g}")})["seconds"] / probe
    print(f"This machine's speed is {speed:.2f}.")
    for key, name, task, way in series(arguments.learners):
        kept = arguments.timings and arguments.timings / f"{key.replace('/', '-')}.json"
        if kept and kept.exists():
            timings = [Timing(**each | {"shape": Shape(**each["shape"])}) for each in json.loads(kept.read_text())]
        else:
            timings = [replace(each, seconds=each.seconds * speed) for each in timings_of(name, task, way)]
        if kept:
            kept.write_text(json.dumps([asdict(each) for each in timings]))
        measured[key], worst = fitted_rates(name, task, way, timings)
        total = sum(each.seconds for each in timings)
        print(f"{key:45} {len(timings):3} timings in {total:4.1f} s, missed by at most {worst:.1f} times", flush=True)
        lines = [f"  {json.dumps(each)}: {json.dumps(measured[each])}" for each in sorted(measured)]
        rates.FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
