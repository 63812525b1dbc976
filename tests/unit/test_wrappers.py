"""Calibration and thresholds with shared work, against scikit-learn's wrappers around the whole pipeline."""

from dataclasses import replace

import numpy as np
import pytest

from doubleloop.data.table import Column
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.batches import Batch, FitGroup
from doubleloop.stages.track import Track
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import cells, fitting, wrapper_folds
from doubleloop_worker.training.plain import plain_model
from doubleloop_worker.training.shared_fits import share
from support.data import problem_of
from support.needs import libraries

ORIGINS = np.arange(120) // 5
TRAIN, TEST = np.arange(90), np.arange(90, 120)
SIGMOID = {"calibration": {"folds": 3}}
ISOTONIC = {"calibration": {"method": "isotonic", "folds": 2}}
PROBABILITIES = {"calibration": {"folds": 3, "probabilities_only": True}}
THRESHOLD = {"threshold": {"metric": "f1", "folds": 2}}
WRAPPERS = {
    "sigmoid": SIGMOID,
    "isotonic": ISOTONIC,
    "probabilities": PROBABILITIES,
    "threshold": THRESHOLD,
    "both": ISOTONIC | THRESHOLD,
    "side_by_side": PROBABILITIES | THRESHOLD,
}
SVM = {"estimator": "svm", "grid": {"C": [0.3, 10]}}
LOGISTIC = {"estimator": "logistic_regression", "params": {"class_weight": "inverse_positive"}}
GRIDS = {
    "knn": {"n_neighbors": [4, 9]},
    "elastic_net": {"alpha": [0.03, 0.01]},
    "gradient_boosting": {"max_iter": [2, 4]},
    "mlp": {"max_iter": [3]},
    **{name: {"n_estimators": [2, 4]} for name in ("random_forest", "extra_trees", "xgboost", "lightgbm")},
    "catboost": {"iterations": [2, 4], "learning_rate": [0.3]},
}


def table(classes=2, *, signal=1.0, seed=0, grouped=False, weighted=False, **changes):
    """A problem whose origins have one class each; and its features, with gaps and a category."""
    random = np.random.RandomState(seed)
    y = (np.arange(24) % 7 % classes)[ORIGINS]
    x = random.normal(size=(120, 4)) + signal * y[:, None]
    x[:, 3] = random.randint(3, size=120)
    x[random.randint(120, size=9), 0] = np.nan
    problem = problem_of(y, ORIGINS if grouped else None, positive=1 if classes == 2 else None)
    columns = [Column(name, "categorical" if name == "d" else "numeric", 0, True, 0, 0) for name in "abcd"]
    weights = random.choice([0.5, 1, 3], 24)[ORIGINS] if weighted else None
    return replace(problem, features=columns, weights=weights, **changes), Features(x, 3, True, [list("abc")])


def outcomes(fields, problem, features, *, shortcuts=True, product="predictions", metric="accuracy", memory=2**30):
    method = resolve_method(Method(**fields), [problem.task], 0, 4)[0]
    blocks = Track(method, problem.task, [], 0, []).fixed_blocks
    recipes = blocks.recipes or {0: Track(method, problem.task, [], 0, []).recipe({})}
    batch = Batch([FitGroup(TRAIN, TEST, blocks.numbers or [[0]], recipes)], product, [metric], 0, shortcuts)
    return [outcome for _, outcome, _ in cells.compute(batch, problem, features, memory)]


@pytest.fixture
def compare(monkeypatch):
    """Asserts that scores, outputs, terms, warnings and errors are equal, and how many fits were left as plain."""

    def compare(fields, data, plain_fits=0, **options):
        expected = outcomes(fields, *data, shortcuts=False, **options)
        fitted = []
        with monkeypatch.context() as patched:
            patched.setattr(fitting, "plain_model", lambda *given: fitted.append(1) or plain_model(*given))
            assert outcomes(fields, *data, **options) == expected
        assert len(fitted) == plain_fits
        assert plain_fits or not any(outcome.error for outcome in expected)
        return expected

    return compare


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    ("fields", "options"),
    [
        (SVM, {}),
        (SVM, {"grouped": True, "weighted": True, "positive": 0, "aggregate": "mean"}),
        (SVM | {"params": {"kernel": "linear"}}, {}),
        (LOGISTIC, {"weighted": True, "positive": 0}),
        (LOGISTIC | {"preprocess": ["standardize", "smote"]}, {"grouped": True, "aggregate": "vote"}),
    ],
    ids=["svm", "svm_by_origin", "linear_svm", "weights", "smote"],
)
def test_a_wrapper_gives_the_plain_fits_outcomes(wrapper, fields, options, compare):
    compare(fields | WRAPPERS[wrapper], table(**options))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name, each in ESTIMATORS.items() if each.classification and not (each.combines or each.external)]
)
def test_every_classifier_is_wrapped_as_in_the_plain_fit(name, compare):
    libraries(*ESTIMATORS[name].libraries)
    fields = {"estimator": name} | ({"grid": GRIDS[name]} if name in GRIDS else {})
    compare(fields | SIGMOID, table(3, grouped=True))
    compare(fields | ISOTONIC, table(3))
    compare(fields | SIGMOID, table(2))
    if not ESTIMATORS[name].baseline:
        compare(fields | PROBABILITIES | THRESHOLD, table(2, signal=0.5))


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc", "log_loss"])
@pytest.mark.parametrize("wrapper", ["sigmoid", "side_by_side"])
def test_inner_cells_have_the_plain_fits_scores(wrapper, metric, compare):
    grid = {"C": [0.3, 10], "select_k_best.k": [2, 4]}
    fields = {"estimator": "logistic_regression", "preprocess": ["standardize", "select_k_best"], "grid": grid}
    compare(fields | WRAPPERS[wrapper], table(signal=0.5), product="scores", metric=metric)


@pytest.mark.parametrize("wrapper", [SIGMOID, PROBABILITIES, SIGMOID | THRESHOLD])
def test_a_reversed_ranking_is_warned_of_as_in_the_plain_fit(wrapper, compare):
    fits = [compare({"estimator": "svm"} | wrapper, table(signal=signal))[0] for signal in (0, 1)]
    assert {any(note.startswith("ReversedRanking") for note in fit.notes) for fit in fits} == {True, False}


def test_the_warnings_of_a_wrappers_folds_are_kept(compare):
    problem, features = table()
    # One fold trains on none of this column's values.
    features.matrix[1:, 1] = np.nan
    (outcome,) = compare({"estimator": "logistic_regression", "params": {"max_iter": 1}} | SIGMOID, (problem, features))
    assert len(outcome.notes) == 2


@pytest.mark.parametrize("rows_of_the_class", [0, 1])
@pytest.mark.parametrize("estimator", ["svm", "naive_bayes"])
def test_a_class_that_a_fold_lacks_is_left_to_the_plain_fit(estimator, rows_of_the_class, compare):
    problem, features = table(3)
    y = problem.y.copy()
    y[np.flatnonzero(y[TRAIN] == 1)[rows_of_the_class:]] = 0
    compare({"estimator": estimator} | SIGMOID, (replace(problem, y=y), features), plain_fits=1)


def test_a_candidate_that_fails_on_a_wrappers_fold_fails_alone(compare):
    fits = compare({"estimator": "knn", "grid": {"n_neighbors": [5, 70]}} | SIGMOID, table(), plain_fits=1)
    assert [fit.error is None for fit in fits] == [True, False]


def test_rows_that_are_too_large_to_keep_give_the_same_outcomes(compare):
    compare({"estimator": "logistic_regression", "grid": {"C": [1, 2]}} | SIGMOID, table(), memory=10_000)


def test_a_block_is_fitted_once_on_each_fold_and_once_on_all_rows(monkeypatch):
    shared = []

    def counted(data, block):
        shared.append((len(data.train), len(block)))
        return share(data, block)

    monkeypatch.setattr(wrapper_folds, "share", counted)
    monkeypatch.setattr(fitting, "share", counted)
    outcomes(SVM | PROBABILITIES | {"threshold": {"folds": 3}}, *table())
    assert sorted(shared) == [(60, 2), (60, 2), (60, 2), (90, 2)]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_other_labels_of_the_test_rows_change_no_prediction(wrapper):
    problem, features = table(grouped=True)
    y = problem.y.copy()
    y[TEST] = 1 - y[TEST]
    fields = SVM | {"params": {"class_weight": "inverse_positive"}} | WRAPPERS[wrapper]
    before, after = (outcomes(fields, each, features) for each in (problem, replace(problem, y=y)))
    for one, other in zip(before, after, strict=True):
        assert len(Output.from_bytes(one.output).predicted) == len(TEST)
        assert one.output == other.output
        assert one.scores[0].value == pytest.approx(1 - other.scores[0].value)


@pytest.mark.parametrize("threshold", [0.3, {"sensitivity": 0.8, "folds": 2}, {"specificity": 0.8}], ids=str)
@pytest.mark.parametrize("positive", [0, 1])
def test_a_threshold_for_a_purpose_is_the_same_with_shared_work(compare, threshold, positive):
    data = table(grouped=True, weighted=True, positive=positive)
    compare({"estimator": "random_forest", "grid": GRIDS["random_forest"], "threshold": threshold}, data)
    compare({**SVM, **(SIGMOID if threshold == 0.3 else {}), "threshold": threshold}, data)
