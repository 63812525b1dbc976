"""Have a model that was fitted on class codes answer with the classes' names.

It is fitted on codes as every cell is. Given names, scikit-learn loses the class weights inside a calibration, and
takes a name such as "1" beside "2+" for a number.
"""

import re
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelBinarizer, LabelEncoder

from doubleloop.arrays import Array
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe

_ROWS_CHECKED = 200


def name_classes(model: Any, recipe: Recipe, classes: list[str], x: Any) -> None:
    """Make a fitted model answer with class names, in place, and check on some rows of `x` that no more changed."""
    # Whole numbers stay numbers, so that scikit-learn orders the classes as the service does. 007 is text.
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in classes)
    labels = np.array([int(label) for label in classes] if whole else classes)
    if labels.tolist() == list(range(len(labels))):
        return
    rows = x[:: max(len(x) // _ROWS_CHECKED, 1)]
    expected = labels[np.asarray(model.predict(rows), dtype=np.intp)]
    learner = catalogue.estimators()[recipe.estimator.name]
    _rename(model, labels, is_foreign=bool(learner.provider or learner.libraries))
    # A plug-in may answer at random.
    if not np.array_equal(model.predict(rows), expected) and not learner.provider:
        raise RuntimeError("This release of scikit-learn does not let the classes be named. Please report this.")


def _rename(model: Any, labels: Array, *, is_foreign: bool) -> None:
    if isinstance(model, TunedThresholdClassifierCV):
        options = model._curve_scorer._kwargs
        options["pos_label"] = labels[options["pos_label"]].item()
        _rename(model.estimator_, labels, is_foreign=is_foreign)
    elif isinstance(model, FixedThresholdClassifier):
        model.pos_label = labels[model.pos_label].item()
        _rename(model.estimator_, labels, is_foreign=is_foreign)
    elif isinstance(model, CalibratedClassifierCV):
        model.classes_ = labels
    elif is_foreign:
        model.steps[-1] = ("estimator", _translator(model[-1], labels))
    else:
        estimator = model[-1]
        for part in (estimator, *vars(estimator).values()):
            if isinstance(part, LabelBinarizer) or (part is estimator and "classes_" in vars(part)):
                part.classes_ = labels
        if getattr(estimator, "constant", None) is not None:
            estimator.constant = labels[estimator.constant].item()


def _translator(estimator: Any, labels: Array) -> Any:
    """A vote of one, which names the answers of an estimator whose insides are unknown."""
    vote = VotingClassifier([("estimator", estimator)])
    vote.estimators_ = [estimator]
    vote.le_ = LabelEncoder()
    vote.classes_ = vote.le_.classes_ = labels
    for method in ("predict_proba", "decision_function"):
        if hasattr(estimator, method):
            # Through a pipeline, as skops cannot load a bound method that a class inherits from another module.
            setattr(vote, method, getattr(make_pipeline(estimator), method))
    return vote
