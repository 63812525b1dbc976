"""The elastic net's shortcut against the plain fit: the same cells to the last bit, on seeded awkward data."""

from dataclasses import replace

import numpy as np
import pytest

from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import cells, fitting
from support.data import problem_of


def awkward_cells(seed):
    """By turns: a number or classes, weights, wide tables, unscaled and constant columns, and too few steps."""
    random = np.random.RandomState(seed)
    rows, columns, classes = random.randint(40, 300), random.choice([1, 4, 12, 70]), [2, 0, 3, 2, 0][seed % 5]
    x = random.normal(size=(rows, columns))
    outcome = x[:, 0] + random.choice([0.01, 1]) * random.normal(size=rows)
    y = np.argsort(np.argsort(outcome)) * classes // rows if classes else 50 * outcome + 1000
    if seed % 3 == 1:
        x = x * 10.0 ** random.randint(-2, 3, columns) + random.choice([0, 300], columns)
    if seed % 4 == 2 and columns > 1:
        x[:, -1] = 0.1
    problem = problem_of(y, task="classification" if classes else "regression", positive=1 if classes == 2 else None)
    problem = replace(problem, weights=random.uniform(0.2, 3, rows) if seed % 7 == 3 else None)
    method = Method(
        estimator="elastic_net",
        params={"max_iter": 4} if seed % 6 == 4 else {},
        grid={"alpha": [0.3, 0.02, 0.003], "l1_ratio": [[0, 0.5, 1][seed % 3]]},
        preprocess=[[], ["standardize"]][random.randint(2)],
        scale_target=not classes and seed % 2 == 0,
    )
    blocks = Track(resolve_method(method, [problem.task], 0, columns)[0], problem.task, [], 0, []).fixed_blocks
    train, test = np.split(random.permutation(rows), [rows * 2 // 3])
    metrics = ["accuracy", "log_loss"] if classes else ["r2"]
    batch = Batch([FitGroup(train, test, blocks.numbers, blocks.recipes)], "scores", metrics, 0, False)
    return batch, problem, Features(x, columns, False), 2**30


@pytest.mark.parametrize("product", ["scores", "predictions"])
@pytest.mark.parametrize("seed", range(20))
def test_scores_warnings_and_coefficients_are_those_of_the_plain_fit(seed, product, monkeypatch):
    batch, *data = awkward_cells(seed)
    batch = replace(batch, product=product)
    plain = list(cells.compute(batch, *data))
    assert not any(outcome.error for _, outcome, _ in plain)
    monkeypatch.setattr(fitting, "plain_model", None)
    assert list(cells.compute(replace(batch, shortcuts=True), *data)) == plain
