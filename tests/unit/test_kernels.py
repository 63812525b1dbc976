"""Each compiled kernel against scikit-learn: the same cells, to the last bit, on seeded awkward data."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import cells, fitting
from doubleloop_worker.training.shortcuts import compiling, guards, interface, logistic
from doubleloop_worker.training.shortcuts.neighbours_kernel import keep_nearest
from support.data import problem_of

SEEDS = range(int(os.environ.get("KERNEL_SEEDS", "24")))
GRIDS = {
    "svm": {"C": [0.01, 1, 100], "gamma": ["scale", 1e-3, 2]},
    "random_forest": {"n_estimators": [1, 5], "max_features": ["sqrt", 1.0], "min_samples_leaf": [1, 4]},
    "logistic_regression": {"C": [0.01, 1, 1000], "max_iter": [4, 100]},
    "knn": {"n_neighbors": [1, 2, 3, 4, 9, 22]},
}


def awkward_cells(seed, estimator):
    """By turns: weights, several classes, duplicate rows, few values, and constant, unscaled or nearly flat columns."""
    random = np.random.RandomState(seed)
    rows, columns, classes = random.randint(60, 260), random.choice([3, 7, 40, 150]), random.choice([2, 2, 3, 9])
    y = random.permutation(rows) % classes
    x = random.normal(size=(rows, columns)) + 0.5 * random.normal(size=(classes, columns))[y]
    if seed % 3 == 0:
        x[random.randint(0, rows, rows // 3)] = x[random.randint(0, rows, rows // 3)]
    if seed % 5 == 1:
        x = x.round()
    if seed % 4 == 2:
        x = x * 10.0 ** random.randint(-2, 3, columns) + random.choice([0, 300, 1e5], columns)
    if seed % 7 < 3:
        x[:, 0] = [0.1, 0, 1e-7 * random.randint(0, 9, rows) / 2][seed % 7]
    problem, params = problem_of(y, positive=1 if classes == 2 else None), {}
    if estimator != "knn":
        problem = replace(problem, weights=random.uniform(0.2, 3, rows) if random.randint(2) else None)
        params = {"class_weight": [None, "balanced", {"1": 3}][random.randint(3)]}
    steps = [[], ["standardize"], ["standardize", {"step": "select_k_best", "params": {"k": 3}}]][random.randint(3)]
    method = Method(estimator=estimator, params=params, grid=GRIDS[estimator], preprocess=steps)
    track = Track(resolve_method(method, [problem.task], seed, columns)[0], problem.task, [], seed, [])
    train, test = np.split(random.permutation(rows), [rows * 2 // 3])
    metrics = ["accuracy", "roc_auc" if classes == 2 else "f1_macro", *["log_loss"] * (estimator != "svm")]
    group = FitGroup(train, test, track.fixed_blocks.numbers, track.fixed_blocks.recipes)
    return Batch([group], "scores", metrics, seed, False), problem, Features(x, columns, False), 2**30


@pytest.mark.slow
@pytest.mark.parametrize("product", ["scores", "predictions"])
@pytest.mark.parametrize("estimator", GRIDS)
def test_scores_warnings_and_stored_predictions_are_those_of_the_plain_fit(estimator, product, monkeypatch):
    left_alone, fit, count = [], interface.Prepared.fit, 0
    monkeypatch.setattr(interface.Prepared, "fit", lambda *given: left_alone.append(1) or fit(*given))
    for seed in SEEDS[:: 1 if product == "scores" else 2]:
        batch, *data = awkward_cells(seed, estimator)
        plain = list(cells.compute(replace(batch, product=product), *data))
        assert not any(outcome.error for _, outcome, _ in plain)
        with monkeypatch.context() as patched:
            # An error within a shortcut would otherwise be hidden by the plain fit.
            patched.setattr(fitting, "plain_model", None)
            quick = cells.compute(replace(batch, product=product, shortcuts=True), *data)
            for found, expected in zip(quick, plain, strict=True):
                assert found == expected, seed
        count += len(plain)
    if estimator == "knn":
        assert 0 < len(left_alone) < count * 0.6
    else:
        assert len(left_alone) == count * ((estimator, product) == ("logistic_regression", "predictions"))


@pytest.mark.parametrize("seed", range(8))
def test_the_nearest_are_those_that_a_sort_finds(seed):
    random = np.random.RandomState(seed)
    width = random.choice([5, 40, 700])
    products, count = random.normal(size=(9, width)).round(seed % 4), random.randint(1, min(width, 90) + 1)
    nearest, found = np.empty((9, count)), np.empty((9, count), np.intp)
    keep_nearest(products, np.ones(width), nearest, found)
    assert np.array_equal(nearest, np.sort(products + 1)[:, :count])
    assert np.array_equal(nearest, np.take_along_axis(products + 1, found, axis=1))


def test_every_kernel_is_trusted_here():
    names = [
        "boosting",
        "elastic_net",
        "encoding",
        "forest",
        "logistic",
        "neighbours",
        "platt",
        "selection",
        "standardize",
        "svm",
    ]
    assert guards.warm_kernels() == dict.fromkeys(names, True)


@pytest.mark.parametrize("check", [lambda: False, lambda: __import__("sklearn._moved"), lambda: 1 / 0])
def test_a_kernel_that_disagrees_or_raises_is_off_and_logged_once(check, monkeypatch, caplog):
    monkeypatch.setattr(guards, "_CHECKS", {})
    is_trusted = guards.trusted(check)
    assert [is_trusted(), is_trusted()] == [False, False]
    assert len(caplog.records) == 1


def test_a_kernel_that_fails_on_real_rows_gives_the_plain_fit_and_is_logged_once(monkeypatch, caplog):
    batch, *data = awkward_cells(1, "logistic_regression")
    guards.warm_kernels()
    monkeypatch.setattr(guards, "_logged_estimators", set())
    monkeypatch.setattr(logistic, "row_losses", lambda *_: 1 / 0)
    assert list(cells.compute(replace(batch, shortcuts=True), *data)) == list(cells.compute(batch, *data))
    (message,) = caplog.messages
    assert "logistic_regression" in message and "ZeroDivisionError" in message


@pytest.mark.slow
def test_a_kernel_compiles_where_nothing_can_be_kept():
    source = "from doubleloop_worker.training.shortcuts.compiling import compiled; print(compiled(lambda x: x + 1)(1))"
    # Code without a file has no place for a cache, like an installation and a home that are both read-only.
    assert subprocess.run([sys.executable, "-c", source], capture_output=True, text=True).stdout == "2\n"


@pytest.mark.slow
def test_the_cache_notices_a_change_in_a_kernel_that_another_calls(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    kernel = "from compiling import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"
    (tmp_path / "caller.py").write_text(kernel.format("from callee import inner", "outer", "inner()"))
    script = "from caller import outer; print(outer(), len(outer.stats.cache_hits))"
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "callee.py").write_text(kernel.format("", "inner", value))
        printed.append(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip())
    assert printed == ["1 0", "1 1", "22 0"]


@pytest.mark.slow
def test_the_service_itself_does_not_load_numba():
    modules = "doubleloop.api.app, doubleloop.dashboard.app, doubleloop.client, doubleloop_worker.embedded"
    assert (
        subprocess.run([sys.executable, "-c", f"import sys, {modules}; exit('numba' in sys.modules)"]).returncode == 0
    )
