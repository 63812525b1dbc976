"""The kernels for boosting, numbers and survival against the plain fit, on seeded awkward data."""

import os
from dataclasses import replace

import numba
import numpy as np
import pytest

from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable import survival_boosting, survival_forest
from doubleloop.stages.track import Track
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.shortcuts import forest_sums, guards, interface, shortcut_of, svm, with_quick_fit
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes
from doubleloop_worker.training.shortcuts.trees.histograms import pairwise_sum
from support.data import fit_plainly, problem_of
from support.needs import libraries

SEEDS = range(int(os.environ.get("KERNEL_SEEDS", "12")))
# The largest difference allowed. Where it is not 0, the same terms are summed in another order.
CASES = {
    ("classification", "gradient_boosting"): 0,
    ("regression", "gradient_boosting"): 0,
    ("regression", "random_forest"): 0,
    ("regression", "svm"): 0,
    ("survival", "gradient_boosting"): 0,
    ("survival", "random_forest"): 1e-10,
    ("survival", "cox"): 1e-7,
    ("survival", "linear_svm"): 1e-7,
}


def pick(random, *options):
    return options[random.randint(len(options))]


def awkward_fold(task, seed, *, weighted):
    """By turns: origins, duplicate rows, few values, a constant and a copied column, and tied or whole targets."""
    random = np.random.RandomState(seed)
    rows, columns = random.randint(60, 330), pick(random, 2, 5, 13)
    x = random.normal(size=(rows, columns))
    if seed % 3 == 0:
        x[random.randint(0, rows, rows // 3)] = x[random.randint(0, rows, rows // 3)]
    x = x.round(pick(random, 0, 1, 2, 9))
    outcome = x[:, 0] + x[:, 1] ** 2 / 2 + pick(random, 0.01, 1) * random.normal(size=rows)
    if columns > 2 and seed % 2:
        x[:, 2], x[:, 3] = 0.1, -x[:, 0]
    origins = random.permutation(rows) % 12 if seed % 4 == 1 else None
    if task == "classification":
        classes = pick(random, 2, 2, 4)
        y = np.argsort(np.argsort(outcome)) * classes // rows
        problem = problem_of(y, origins, positive=1 if classes == 2 else None)
    elif task == "regression":
        problem = problem_of((outcome - outcome.min() + 1).round(pick(random, 0, 1, 9)), origins, task)
    else:
        libraries("scikit-survival")
        time = random.exponential(3 * np.exp(-outcome / 2)).round(pick(random, 0, 1, 9))
        y = np.column_stack([random.uniform(size=rows) < pick(random, 0.2, 0.9), time])
        problem = Problem(TASKS[task], y, [], np.arange(rows), horizon=pick(random, None, 1.5))
    if weighted and seed % 3 == 2:
        problem = replace(problem, weights=random.uniform(0.2, 3, rows))
    train, test = np.split(random.permutation(rows), [rows * 2 // 3])
    return Fold(problem, Features(x, columns, False), train, test, seed, False, True, 2**30), random


def method_for(task, estimator, random):
    trees = {"max_features": pick(random, "sqrt", 0.7, None), "min_samples_leaf": pick(random, 1, 1, 4)}
    if estimator == "svm":
        params = {"epsilon": pick(random, 0, 0.1, 2), "shrinking": pick(random, True, True, False)}
        return Method(estimator=estimator, params=params, grid={"C": [0.01, 1, 100], "gamma": ["scale", 0.01]})
    if estimator == "cox":
        return Method(estimator=estimator, params={"ties": pick(random, "efron", "breslow")}, grid={"alpha": [0.1, 30]})
    if estimator == "linear_svm":
        return Method(estimator=estimator, grid={"alpha": [1e-4, 0.01]}, preprocess=pick(random, [], ["standardize"]))
    if estimator == "random_forest":
        params = trees | {"max_depth": pick(random, None, None, 3), "bootstrap": pick(random, True, True, False)}
        return Method(estimator=estimator, params=params, grid={"n_estimators": [1, 4]})
    if task == "survival":
        params = trees | {"max_depth": pick(random, 1, 3, 6), "subsample": pick(random, 1, 1, 0.6)}
        return Method(estimator=estimator, params=params, grid={"n_estimators": [2, 9]})
    params = {
        "min_samples_leaf": pick(random, 1, 5, 20, 200),
        "max_depth": pick(random, None, None, 2),
        "max_features": pick(random, 1, 0.5),
        "max_bins": pick(random, 255, 255, 40, 3),
        "l2_regularization": pick(random, 0, 0, 2),
        "learning_rate": pick(random, 0.1, 0.9),
        "early_stopping": pick(random, False, True),
        "validation_fraction": pick(random, 0.3, 0.3, None),
        "n_iter_no_change": 2,
    }
    if task == "classification":
        params["class_weight"] = pick(random, None, None, "balanced")
    else:
        params["loss"] = pick(random, "squared_error", "squared_error", "poisson", "gamma")
    grid = {"max_iter": [1, 14], "max_leaf_nodes": [pick(random, 2, 7), pick(random, 31, None)]}
    return Method(estimator=estimator, params=params, grid=grid)


def by_kernel(fold, method):
    """Each candidate's recipe and the kernel's output for it, which is None where it leaves that to the plain fit."""
    task = fold.problem.task
    blocks = Track(resolve_method(method, [task], fold.seed, 1)[0], task, [], fold.seed, []).fixed_blocks
    prefixes = Prefixes(fold)
    for block in blocks.numbers:
        recipes = [blocks.recipes[cell] for cell in block]
        answer = shortcut_of(ESTIMATORS[method.estimator], task)(prefixes.prepare(recipes[0]), recipes)
        yield from ((recipe, answer and answer(recipe)) for recipe in recipes)


def assert_same(quick, plain, tolerance, message):
    for name in ("predicted", "decision", "probability", "row_terms"):
        given, expected = getattr(quick, name), getattr(plain, name)
        assert (given is None) == (expected is None), message
        if expected is not None:
            np.testing.assert_allclose(given, expected, rtol=tolerance, atol=tolerance, err_msg=message)


def case(task, estimator, seed):
    fold, random = awkward_fold(task, seed, weighted=estimator not in ("cox", "linear_svm"))
    return replace(fold, outer=estimator == "svm"), method_for(task, estimator, random)


@pytest.fixture(autouse=True)
def without_the_librarys_fit(monkeypatch):
    monkeypatch.setattr(interface.Prepared, "fit", None)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:No whole origins")
@pytest.mark.parametrize(("task", "estimator"), CASES)
def test_a_kernel_predicts_what_the_library_does(task, estimator):
    taken = []
    for seed in SEEDS:
        fold, method = case(task, estimator, seed)
        for recipe, quick in by_kernel(fold, method):
            taken.append(quick is not None)
            if quick is not None:
                assert_same(quick, fit_plainly(fold, recipe), CASES[task, estimator], f"{seed} {recipe}")
    assert np.mean(taken) > 0.7


@pytest.mark.parametrize(("task", "estimator"), CASES)
def test_the_test_rows_targets_change_no_prediction(task, estimator):
    fold, method = case(task, estimator, 0)
    y = fold.problem.y.copy()
    y[fold.test] = y[fold.test[::-1]]
    changed = replace(fold, problem=replace(fold.problem, y=y))
    for (_, before), (_, after) in zip(by_kernel(fold, method), by_kernel(changed, method), strict=True):
        assert_same(replace(before, row_terms=None), replace(after, row_terms=None), 0, estimator)


def test_survival_boosting_of_many_rows_takes_sorted_sums_and_still_equals_the_library(monkeypatch):
    fold, _ = awkward_fold("survival", 4, weighted=False)
    params = {"max_depth": 2, "min_samples_leaf": 15}
    method = Method(estimator="gradient_boosting", params=params, grid={"n_estimators": [9]})
    ((recipe, _),) = by_kernel(fold, method)
    of_library = fit_plainly(fold, recipe)
    monkeypatch.setattr(survival_boosting, "_MOST_ROWS_BOOSTED_BY_LIBRARY", 100)
    ((_, quick),) = by_kernel(fold, method)
    assert_same(quick, fit_plainly(fold, recipe), 0, "the plain fit")
    assert_same(quick, of_library, 1e-12, "the library")
    assert not np.array_equal(quick.predicted, of_library.predicted)


@pytest.mark.parametrize("seed", range(3))
def test_a_forest_of_many_rows_is_drawn_in_batches(seed, monkeypatch):
    fold, _ = awkward_fold("regression", seed, weighted=True)
    monkeypatch.setattr(forest_sums, "_MOST_WEIGHTS", 3 * len(fold.train))
    for recipe, quick in by_kernel(fold, Method(estimator="random_forest", grid={"n_estimators": [2, 3, 4, 11]})):
        assert_same(quick, fit_plainly(fold, recipe), 0, str(recipe))


@pytest.mark.parametrize("estimator", ["random_forest", "gradient_boosting"])
def test_a_quick_fit_gives_the_model_of_the_plain_fit(estimator, monkeypatch):
    for seed in range(4):
        fold, method = case("survival", estimator, seed)
        *_, (recipe, _) = by_kernel(fold, method)
        plain = fit_plainly(fold, recipe)
        with monkeypatch.context() as patched:
            patched.setattr(survival_forest, "_MOST_BYTES_OF_CURVES", 0)
            quick = fit_plainly(fold, with_quick_fit(recipe, fold.problem.task))
        assert_same(quick, plain, CASES["survival", estimator], f"{seed} {recipe}")


def test_cox_takes_back_a_step_that_overshoots_on_a_skewed_column():
    libraries("scikit-survival")
    random = np.random.RandomState(0)
    x = random.lognormal(size=(300, 2))
    y = np.column_stack([np.ones(300), random.exponential(1 / (1 + x[:, 0] ** 2))])
    problem = Problem(TASKS["survival"], y, [], np.arange(300))
    fold = Fold(problem, Features(x, 2, False), np.arange(200), np.arange(200, 300), 0, False, True, 2**30)
    ((recipe, quick),) = by_kernel(fold, Method(estimator="cox", grid={"alpha": [1]}))
    assert_same(quick, fit_plainly(fold, recipe), CASES["survival", "cox"], recipe)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_an_svm_with_no_room_for_its_products_is_still_libsvms(task, monkeypatch):
    monkeypatch.setattr(svm, "_LINES_AT_ONCE", 16)
    fold, _ = awkward_fold(task, 2, weighted=True)
    fold = replace(fold, memory_bytes=30 * len(fold.train) * len(fold.problem.y))
    for recipe, quick in by_kernel(fold, Method(estimator="svm", grid={"C": [0.1, 10]})):
        assert_same(quick, fit_plainly(fold, recipe), 0, str(recipe))


def test_every_kernel_for_survival_is_trusted_here():
    libraries("scikit-survival")
    names = [f"survival.{name}" for name in ("boosting", "cox", "forest", "ranking_svm")]
    assert guards.check_optional_kernels() == dict.fromkeys(names, True)


@numba.njit
def sum_of_first_place(lines, count):
    return pairwise_sum(lines, 0, count)


@pytest.mark.slow
def test_the_roots_sum_rounds_as_numpys_does():
    random = np.random.RandomState(0)
    for count in range(3, 257):
        lines = random.normal(size=(random.randint(1, count), 4))
        assert sum_of_first_place(lines, count) == np.append(lines[:, 0], np.zeros(count - len(lines))).sum()
