"""`scale_target` through the shortcuts, against the plain fit."""

from dataclasses import replace

import numpy as np
import pytest

from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Features
from doubleloop_worker.training import fitting
from doubleloop_worker.training.fitting import Fitter
from doubleloop_worker.training.plain import Fold
from doubleloop_worker.training.tracing import kept_terms
from support.data import problem_of
from support.needs import libraries

FOREST = {"estimator": "random_forest", "grid": {"n_estimators": [2, 5]}}
BOOSTING = {"estimator": "gradient_boosting", "params": {"min_samples_leaf": 5}, "grid": {"max_iter": [2, 5]}}
XGBOOST = {"estimator": "xgboost", "grid": {"n_estimators": [2, 5]}}
SVM = {"estimator": "svm", "grid": {"C": [0.1, 10]}}


def fold_of(scale=300.0, shift=1e4, *, weighted=False, outer=False):
    random = np.random.RandomState(0)
    x = random.normal(size=(90, 4))
    problem = problem_of((x[:, 0] + random.normal(size=90)) * scale + shift, task="regression")
    problem = replace(problem, weights=random.uniform(0.5, 3, 90) if weighted else None)
    return Fold(problem, Features(x, 4, False), np.arange(60), np.arange(60, 90), 0, outer, outer, 2**30)


def fits_of(fold, fields, *, shortcuts):
    task = fold.problem.task
    blocks = Track(resolve_method(Method(**fields, scale_target=True), [task], 0, 4)[0], task, [], 0, []).fixed_blocks
    fitter = Fitter(fold, shortcuts=shortcuts, with_probabilities=False)
    for block in blocks.numbers:
        recipes = [blocks.recipes[cell] for cell in block]
        fit = fitter.block(recipes)
        yield from ((recipe, fit(recipe)) for recipe in recipes)


@pytest.mark.parametrize("fields", [FOREST, BOOSTING, XGBOOST, SVM], ids=lambda fields: fields["estimator"])
@pytest.mark.parametrize(
    "fold", [fold_of(), fold_of(1e-9, 0), fold_of(weighted=True)], ids=["large", "tiny", "weights"]
)
def test_a_shortcut_on_the_scaled_target_predicts_what_the_plain_fit_does(fields, fold, monkeypatch):
    if fields is XGBOOST:
        libraries("xgboost")
    plain = list(fits_of(fold, fields, shortcuts=False))
    monkeypatch.setattr(fitting, "plain_model", None)
    # The kernel of the test rows may be summed in another order.
    tolerance = 1e-12 * np.abs(fold.problem.y).max() if fields is SVM else 0
    for (_, shared), (_, expected) in zip(fits_of(fold, fields, shortcuts=True), plain, strict=True):
        assert shared.parts[-1] is None, "the shortcut answered"
        np.testing.assert_allclose(shared.output.predicted, expected.output.predicted, rtol=0, atol=tolerance)


def test_an_outer_cell_keeps_its_coefficients_in_the_targets_units():
    fold = fold_of(outer=True)

    def coefficients(shortcuts):
        ((recipe, fit),) = fits_of(fold, {"estimator": "elastic_net", "grid": {"alpha": [0.01]}}, shortcuts=shortcuts)
        return kept_terms(fit.parts, recipe, fold.problem, fold.features).coefficients

    assert coefficients(True)[0, 0] > 100
    np.testing.assert_array_equal(coefficients(True), coefficients(False))


def test_a_target_that_does_not_survive_scaling_draws_the_plain_fits_warning():
    fold = fold_of(1e13, 1e14)
    fold.problem.y[0] = 1e-3
    notes = [[fit.notes for _, fit in fits_of(fold, FOREST, shortcuts=shortcuts)] for shortcuts in (True, False)]
    assert notes[0] == notes[1]
    assert "not strictly inverse" in notes[0][0][0]
