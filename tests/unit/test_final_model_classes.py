"""A final model is the model of a cell, whatever its classes are called."""

from dataclasses import replace

import numpy as np
import pytest
import skops.io

from doubleloop.data.table import Column
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Features
from doubleloop_worker.training.final_model import fit_final
from doubleloop_worker.training.plain import Fold
from support.data import blobs, fit_plainly, problem_of
from support.needs import libraries

CLASSIFIERS = {name: item.classification for name, item in ESTIMATORS.items() if item.classification}
QUICK = {"n_estimators": 3, "max_iter": 20}


def check(classes, estimator, params, **wrappers):
    frame = blobs(rows=60, classes=len(classes))
    x, rows = frame.drop(columns="y"), np.arange(60)
    columns = [Column(name, "numeric", 0, True, 0, 0) for name in x]
    problem = problem_of(frame.y, positive=0 if len(classes) == 2 else None)
    problem, features = replace(problem, classes=classes, features=columns), Features(x.to_numpy(), 4, False)
    params = {name: value for name, value in QUICK.items() if name in CLASSIFIERS[estimator].parameters} | params
    method, _ = resolve_method(Method(estimator=estimator, params=params, **wrappers), [CLASSIFICATION], 0, 4)
    recipe = recipe_of(method, {}, CLASSIFICATION, 0)
    cell = fit_plainly(Fold(problem, features, rows, rows, 0, True, True, 2**30), recipe)
    file, _ = fit_final(recipe, problem, features, 0, {name: [] for name in x})
    model = skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))
    assert list(map(str, model.classes_)) == classes
    assert list(map(str, model.predict(x))) == [classes[code] for code in cell.predicted]
    if cell.probability is not None:
        np.testing.assert_allclose(model.predict_proba(x), cell.probability, atol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_every_classifier_names_its_classes_and_keeps_its_weights(name):
    libraries(*ESTIMATORS[name].libraries)
    if "class_weight" not in CLASSIFIERS[name].parameters:
        return check(["1", "2+"], name, {"strategy": "constant", "constant": "2+"} if name == "dummy" else {})
    check(["1", "2+"], name, {"class_weight": "balanced"})
    check(["1", "2+", "3"], name, {"class_weight": {"1": 5}})
    check(["2", "5", "10"], name, {"class_weight": {"2": 5}}, calibration={"folds": 2})
    check(["ill", "well"], name, {"class_weight": "inverse_positive"}, calibration={"folds": 2})


@pytest.mark.parametrize("calibration", [None, {"folds": 2}])
def test_a_threshold_keeps_its_positive_class(calibration):
    check(
        ["1", "2+"], "svm", {"class_weight": {"1": 3}}, calibration=calibration, threshold={"metric": "f1", "folds": 2}
    )


def test_classes_that_differ_only_as_text_stay_apart():
    check(["007", "7"], "lda", {})
