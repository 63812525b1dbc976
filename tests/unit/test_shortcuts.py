"""Each shortcut against the plain fit, on seeded awkward data."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import cells, fitting
from doubleloop_worker.training.plain import Fold, plain_model
from doubleloop_worker.training.shortcuts import shortcut_of
from doubleloop_worker.training.shortcuts.preprocessing import Prefixes
from support.data import fit_plainly, problem_of
from support.needs import libraries

SEEDS = range(30)


def awkward_fold(seed):
    """Several classes or values; and, by turns, duplicate rows, few distinct values, and unscaled columns."""
    random = np.random.RandomState(seed)
    rows, columns, classes = random.randint(50, 110), random.choice([2, 6, 20, 80]), [2, 2, 3, 5, 0][seed % 5]
    y = random.permutation(rows) % classes if classes else random.normal(size=rows)
    x = random.normal(size=(rows, columns)) + 0.7 * y[:, None] * random.normal(size=columns)
    if seed % 6 in (1, 4):
        x[random.randint(0, rows, rows // 3)] = x[random.randint(0, rows, rows // 3)]
    if seed % 6 == 2:
        x = x.round()
    if seed % 6 in (3, 4):
        x = x * 10.0 ** random.randint(-2, 3, columns) + random.choice([0, 300, 1e5], columns)
    problem = problem_of(y, task="classification" if classes else "regression", positive=1 if classes == 2 else None)
    train, test = np.split(random.permutation(rows), [rows * 2 // 3])
    if classes == 5 and seed % 2:
        train = train[y[train] != 2]
    return Fold(problem, Features(x, columns, False), train, test, seed, False, seed % 7 < 4, 2**30), random


def pick(random, *options):
    return options[random.randint(len(options))]


def method_for(estimator, fold, random):
    classes = len(fold.problem.classes)
    params = (
        {"class_weight": pick(random, None, None, "balanced", "inverse_positive" if classes == 2 else {"1": 3})}
        if classes
        else {}
    )
    if estimator == "svm":
        params |= pick(random, {}, {}, {"kernel": "linear", "max_iter": 3000})
        grid = {"C": [0.01, 1, 300], "gamma": ["scale", "auto", 1e-4, 3]}
    elif estimator == "knn":
        params = {"metric": pick(random, "minkowski", "minkowski", "manhattan", "cosine")}
        grid = {"n_neighbors": [1, 2, 3, 4, 9, 22], "weights": ["uniform", "distance"]}
    elif estimator == "gradient_boosting":
        params |= {"early_stopping": pick(random, True, False), "n_iter_no_change": 1, "validation_fraction": 0.3}
        params |= {"min_samples_leaf": 3, "max_features": pick(random, 1, 0.5), "learning_rate": 0.4, "max_bins": 16}
        grid = {"max_iter": [1, 3, 6]}
    elif estimator == "logistic_regression":
        grid = {"C": [0.01, 1, 300]}
    elif estimator == "elastic_net":
        grid = {"alpha": [0.2, 0.01, 0.05], "l1_ratio": [pick(random, 0, 0.5, 1)]}
        return Method(estimator=estimator, params=params, grid=grid)
    elif ESTIMATORS[estimator].libraries:
        params |= {"learning_rate": 0.3, "max_depth": 2}
        grid = {"n_estimators": [1, 3, 6]}
    else:
        params |= {"max_features": pick(random, "sqrt", "log2", 1, 0.5, None), "max_depth": pick(random, None, 3)}
        params |= {"min_samples_leaf": pick(random, 1, 1, 3, 0.1), "bootstrap": pick(random, True, False)}
        params["criterion"] = (
            pick(random, "gini", "entropy") if classes else pick(random, "squared_error", "absolute_error")
        )
        grid = {"n_estimators": [1, 2, 6]}
    return Method(estimator=estimator, params=params, grid=grid, preprocess=pick(random, [], ["standardize"]))


def blocks_of(method, fold):
    task = fold.problem.task
    return Track(resolve_method(method, [task], fold.seed, 1)[0], task, [], fold.seed, []).fixed_blocks


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("estimator", [name for name, learner in ESTIMATORS.items() if learner.shortcut])
def test_a_shortcut_predicts_what_the_plain_fit_does(estimator):
    taken, learner = Counter(), ESTIMATORS[estimator]
    libraries(*learner.libraries)
    for seed in SEEDS[:10] if learner.libraries else SEEDS:
        fold, random = awkward_fold(seed)
        if not learner.variant(fold.problem.task):
            continue
        blocks, prefixes = blocks_of(method_for(estimator, fold, random), fold), Prefixes(fold)
        for block in blocks.numbers:
            recipes = [blocks.recipes[cell] for cell in block]
            answer = shortcut_of(ESTIMATORS[estimator])(prefixes.prepare(recipes[0]), recipes)
            for recipe in recipes:
                quick = answer and answer(recipe)
                taken[quick is not None] += 1
                if quick is None:
                    continue
                plain = fit_plainly(fold, recipe)
                for name in ("predicted", "decision", "probability"):
                    found, expected = getattr(quick, name), getattr(plain, name)
                    assert (found is None) == (expected is None) or not fold.with_scores
                    if expected is not None:
                        # Trees are the same to the last bit. The others sum the same terms in another order.
                        tolerance = 1e-6 * (1 + np.nanmax(np.abs(expected))) * (estimator in ("svm", "knn"))
                        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, err_msg=f"{seed} {recipe}")
    assert taken[True] > taken[False]
    assert (taken[False] > 0) == (estimator == "knn")


def test_a_kernel_that_would_not_fit_is_left_to_the_plain_fit():
    fold, _ = awkward_fold(0)
    recipes = list(blocks_of(Method(estimator="svm", grid={"C": [1, 2]}), fold).recipes.values())
    assert shortcut_of(ESTIMATORS["svm"])(Prefixes(fold).prepare(recipes[0]), recipes) is not None
    assert (
        shortcut_of(ESTIMATORS["svm"])(Prefixes(replace(fold, memory_bytes=10_000)).prepare(recipes[0]), recipes)
        is None
    )


@pytest.mark.parametrize("seed", range(10))
def test_shared_preprocessing_gives_the_same_outcomes_failures_and_warnings(seed, monkeypatch):
    fold, random = awkward_fold(seed)
    x = fold.features.matrix
    x[:, 0], x[:, -1] = 1, random.randint(0, 3, len(x))
    x[random.uniform(size=x.shape) < 0.05] = np.nan
    features = Features(x, x.shape[1] - 1, True)
    grid = {"standardize.with_std": [True, False], "select_k_best.k": [2, 3, "all"], "pca.n_components": [2, 999]}
    method = Method(
        estimator="ridge", preprocess=["standardize", "select_k_best", "pca"], grid=grid | {"alpha": [1, 9]}
    )
    blocks, metric = blocks_of(method, fold), "accuracy" if fold.problem.classes else "r2"
    batch = Batch(
        [FitGroup(fold.train, fold.test, blocks.numbers, blocks.recipes)], "predictions", [metric], seed, False
    )
    plain = list(cells.compute(batch, fold.problem, features, 2**30))

    fitted_plainly = []
    monkeypatch.setattr(fitting, "plain_model", lambda *given: fitted_plainly.append(1) or plain_model(*given))
    assert list(cells.compute(replace(batch, shortcuts=True), fold.problem, features, 2**30)) == plain
    assert len(fitted_plainly) == sum(outcome.error is not None for _, outcome, _ in plain) == 12
