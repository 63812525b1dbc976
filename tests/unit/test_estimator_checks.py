"""The estimator checks, over the whole catalogue; and that they catch the faults that they are for."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression

from doubleloop.errors import Invalid
from doubleloop.learners import catalogue
from doubleloop.learners.estimators import ESTIMATORS
from doubleloop.plugins import Learner, Parameter, Variant, check_estimator, one_of
from doubleloop.tasks import TASKS
from support.needs import libraries

# Fewer trees than by default, for speed alone.
QUICK = {"n_estimators": 30, "iterations": 60}
CATALOGUE = [(name, task) for name, learner in ESTIMATORS.items() for task in TASKS if learner.variant(task)]
# The parameters that make an estimator fit in another way.
OTHER_WAYS = [
    *(
        (name, task, params)
        for name, params in {
            "xgboost": {"early_stopping_rounds": 5},
            "lightgbm": {"early_stopping_rounds": 5},
            "catboost": {"early_stopping_rounds": 5, "iterations": 200},
            "gradient_boosting": {"early_stopping": True},
            "mlp": {"early_stopping": True},
        }.items()
        for task in ("classification", "regression")
    ),
    ("mlp", "multilabel", {"early_stopping": True}),
    ("cox", "survival", {"alpha": 1}),
    ("cox", "survival", {"alpha": 0.02, "l1_ratio": 0.5}),
    ("gradient_boosting", "survival", {"subsample": 0.5}),
    ("random_forest", "survival", {"bootstrap": False, "n_estimators": 10}),
    ("decision_tree", "regression", {"criterion": "absolute_error"}),
]


@pytest.mark.parametrize(("name", "task"), CATALOGUE)
def test_every_estimator_passes_and_needs_each_exemption_that_it_declares(name, task):
    libraries(*ESTIMATORS[name].libraries_for(TASKS[task]))
    variant = ESTIMATORS[name].variant(task)
    params = {key: value for key, value in QUICK.items() if key in variant.parameters}
    results = check_estimator(name, params, task=task)
    assert {result.check for result in results if result.status == "exempt"} == set(variant.exempt)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "task", "params"), OTHER_WAYS)
def test_so_do_its_other_ways_to_fit(name, task, params):
    libraries(*ESTIMATORS[name].libraries_for(TASKS[task]))
    assert "passed" in [result.status for result in check_estimator(name, params, task=task)]


def test_lda_needs_no_exemption_with_shrinkage():
    results = check_estimator("lda", {"solver": "lsqr", "shrinkage": "auto"})
    assert "exempt" not in [result.status for result in results]


class Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, fault=None, class_weight=None):
        self.fault = fault
        self.class_weight = class_weight

    def fit(self, X, y, sample_weight=None):
        weights = None if self.fault == "row_weights" else sample_weight
        class_weight = None if self.fault == "balanced" else self.class_weight
        self.model_ = LogisticRegression(solver="newton-cholesky", class_weight=class_weight)
        self.classes_ = self.model_.fit(self.used(X), y, weights).classes_
        return self

    def used(self, X):
        if self.fault == "category":
            return X[:, :1]
        return np.abs(X) if self.fault == "shifted_column" else X

    def predict_proba(self, X):
        return self.model_.predict_proba(self.used(X))

    def predict(self, X):
        position = self.predict_proba(X).argmax(axis=1)
        return position if self.fault == "class_names" else self.classes_[position]


class Rounding(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = LinearRegression().fit(X, y.round(6))
        return self

    def predict(self, X):
        return self.model_.predict(X)


def install(monkeypatch, cls, learner):
    monkeypatch.setattr(f"doubleloop.plugins.{cls.__name__}", cls, raising=False)
    monkeypatch.setitem(catalogue.estimators(), "faulty", learner)


@pytest.mark.parametrize("fault", ["class_names", "shifted_column", "category", "row_weights", "balanced"])
def test_a_faulty_classifier_fails_the_check_for_its_fault(fault, monkeypatch):
    parameters = {"fault": Parameter(None, one_of(fault), ""), "class_weight": Parameter(None, one_of("balanced"), "")}
    install(monkeypatch, Classifier, Learner("", Variant("doubleloop.plugins:Classifier", parameters)))
    check_estimator("faulty", task="classification")
    with pytest.raises(AssertionError, match=f"classification, {fault}: "):
        check_estimator("faulty", {"fault": fault}, task="classification")


def test_a_failure_stands_unless_its_reason_is_declared(monkeypatch):
    variant = Variant("doubleloop.plugins:Rounding", {})
    install(monkeypatch, Rounding, Learner("", regression=variant))
    with pytest.raises(AssertionError, match=r"fails 1 of its checks\.\nregression, target_units: "):
        check_estimator("faulty")
    install(monkeypatch, Rounding, Learner("", regression=replace(variant, exempt={"target_units": "It rounds."})))
    assert [result.reason for result in check_estimator("faulty") if result.status == "exempt"] == ["It rounds."]


@pytest.mark.parametrize(("name", "task"), [("svn", None), ("external", None), ("cox", "regression")])
def test_what_cannot_be_checked_is_refused(name, task):
    with pytest.raises(Invalid):
        check_estimator(name, task=task)
