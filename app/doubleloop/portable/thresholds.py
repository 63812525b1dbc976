"""A decision threshold for a purpose: a fixed risk, or the score that reaches a sensitivity or a specificity."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.model_selection import FixedThresholdClassifier, cross_val_predict

# One of risk, sensitivity and specificity, with its value.
Purpose = Mapping[str, float]


def threshold_for(purpose: Purpose, scores: Any, is_case: Any, weights: Any = None) -> float:
    """The least score that counts as positive, from scores that were held out of the fits that gave them."""
    if "risk" in purpose:
        return purpose["risk"]
    weights = np.ones(len(scores)) if weights is None else weights
    if "sensitivity" in purpose:
        return float(_quantile(scores[is_case], weights[is_case], 1 - purpose["sensitivity"]))
    # A score at the threshold is positive, so the threshold must lie above the others that it is to keep negative.
    highest_negative = _quantile(scores[~is_case], weights[~is_case], purpose["specificity"])
    return float(np.nextafter(highest_negative, np.inf))


def _quantile(scores: Any, weights: Any, share: float) -> Any:
    """The score below which this share of new scores falls on average, in the scores' own precision.

    A new score falls below the i-th of n with the chance i / (n + 1), and not i / n (Weibull's plotting position).
    """
    if not len(scores):
        raise ValueError("These training rows lack a class, so no threshold can be chosen.")
    order = np.argsort(scores, kind="stable")
    sizes = weights[order] / weights.mean()
    positions = (np.cumsum(sizes) - sizes / 2 + 0.5) / (len(scores) + 1)
    return scores.dtype.type(np.interp(share, positions, scores[order]))


def scores_for(positive: int, answers: Any) -> Any:
    """The scores of the class with this code, from a model's probabilities or decision values for two classes."""
    if answers.ndim == 2:
        return answers[:, positive]
    return answers if positive else -answers


def fit_for_purpose(
    model: Any, x: Any, y: Any, known: Mapping[str, Any], purpose: Purpose, positive: int, folds: Any
) -> Any:
    """The model, fitted on these rows, with its threshold. Metadata routing must be on, to pass on what is `known`."""
    threshold = purpose.get("risk")
    if threshold is None:
        method = "predict_proba" if hasattr(model, "predict_proba") else "decision_function"
        held_out = cross_val_predict(model, x, y, cv=list(folds), method=method, params=dict(known))
        threshold = threshold_for(purpose, scores_for(positive, held_out), y == positive, known.get("sample_weight"))
    return with_threshold(model.fit(x, y, **known), threshold, positive)


def with_threshold(fitted: Any, threshold: float, positive_label: Any) -> Any:
    """A fitted model that predicts the positive class from this score on."""
    model = FixedThresholdClassifier(fitted, threshold=threshold, pos_label=positive_label)
    model.estimator_ = fitted
    # Under the name that a tuned threshold has, so that all thresholds are found alike.
    model.best_threshold_ = threshold
    return model
