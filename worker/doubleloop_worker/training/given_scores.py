"""Fit a calibration or a threshold to scores that are already known, with no pipeline inside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import TunedThresholdClassifierCV

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.spec import Calibration, Threshold
from doubleloop.portable.thresholds import scores_for, threshold_for
from doubleloop.resampling.splits import Splits
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop_worker.training.shortcuts import platt
from doubleloop_worker.training.wrappers import Curve, threshold_scorer


@dataclass(frozen=True)
class Scores:
    """Some rows' decision values or probabilities, in the shape and the type that their model gives them."""

    values: Array
    are_probabilities: bool

    @classmethod
    def of(cls, output: Output, score_type: np.dtype[Any], *, prefers_probabilities: bool) -> Self:
        """The kind of scores that is preferred, or the other if the output lacks it."""
        if output.decision is None or (prefers_probabilities and output.probability is not None):
            return cls(output.class_scores("probabilities").astype(score_type), are_probabilities=True)
        is_binary = output.decision.shape[1] == 2
        decision = output.decision[:, 1] if is_binary else output.decision
        return cls(decision.astype(score_type), are_probabilities=False)


@dataclass(frozen=True)
class Calibrated:
    """A fitted calibration: from scores to the probabilities of all classes, and the curves that it is made of."""

    probabilities: Callable[[Array], Floats]
    curves: Sequence[Curve]


def calibrate(held_out: Scores, training: Problem, calibration: Calibration) -> Calibrated:
    """The calibration that follows from each training row's held-out scores."""
    if calibration.method == "sigmoid" and held_out.values.dtype == np.float64 and platt.kernel_is_trusted():
        curves = platt.fit_sigmoids(held_out.values, training.y, training.weights)
        return Calibrated(partial(platt.probabilities, curves), curves)
    # The scores are held out already, so one fold of all rows passes them on.
    rows = np.arange(len(training.y))
    model = CalibratedClassifierCV(_echo_of(held_out), method=calibration.method, cv=[(rows, rows)], ensemble=False)
    model.fit(held_out.values, training.y, training.weights)
    (fitted,) = model.calibrated_classifiers_
    return Calibrated(model.predict_proba, [calibrator.predict for calibrator in fitted.calibrators])


def choose_threshold(held_out: Scores, training: Problem, splits: Splits, threshold: Threshold) -> float:
    """The least score of the positive class at which it is predicted. `splits` held the scores out."""
    if threshold.metric is None:
        positive = training.shown_class
        scores = scores_for(positive, held_out.values)
        return threshold_for(threshold.purpose, scores, training.cases(positive), training.weights)
    weighing = {} if training.weights is None else {"sample_weight": training.weights}
    with config_context(enable_metadata_routing=True):
        scorer = threshold_scorer(threshold.metric, training)
        model = TunedThresholdClassifierCV(_echo_of(held_out), scoring=scorer, cv=list(splits))
        best: float = model.fit(held_out.values, training.y, **weighing).best_threshold_
    return best


class _Echo(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose features are its scores."""

    def fit(self, X: Array, y: Ints, sample_weight: Floats | None = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Array) -> Ints:
        best = X.argmax(axis=1) if X.ndim == 2 else (X > 0).astype(np.intp)
        return np.asarray(self.classes_[best])

    __metadata_request__fit = {"sample_weight": False}


class _EchoOfDecisions(_Echo):
    def decision_function(self, X: Array) -> Array:
        return X


class _EchoOfProbabilities(_Echo):
    def predict_proba(self, X: Array) -> Array:
        return X


def _echo_of(scores: Scores) -> _Echo:
    return _EchoOfProbabilities() if scores.are_probabilities else _EchoOfDecisions()
