"""Sigmoid calibration, without the checks and copies that take longer than a small SVM's fits.

The curve and its softened targets are those of Platt (1999), and the classes are taken one against the rest as by
Zadrozny and Elkan (2002). The probabilities must equal those of `CalibratedClassifierCV` to the last bit.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier

from doubleloop.arrays import Bools, Floats, Ints
from doubleloop_worker.training.shortcuts.bare_lbfgs import Limits, minimise
from doubleloop_worker.training.shortcuts.guards import probe_rows, trusted
from doubleloop_worker.training.shortcuts.logistic_kernel import soft_losses

# Larger scores are divided by the largest, as the descent would overflow.
_LARGE_SCORE = 30
_LIMITS = Limits(gradient=1e-6, flat_in_epsilons=64.0)


@dataclass(frozen=True)
class Sigmoid:
    """Platt's curve from a score to a probability: 1 / (1 + exp(a * score + b))."""

    a: float
    b: float

    def __call__(self, scores: Floats) -> Floats:
        """The probability of each score."""
        return np.asarray(expit(-(self.a * scores + self.b)))


def fit_sigmoids(scores: Floats, y: Ints, weights: Floats | None) -> list[Sigmoid]:
    """A curve for each class; or of two classes, only for the second. `y` holds every class."""
    classes = int(y.max()) + 1
    weights = np.ones(len(y)) if weights is None else weights
    codes = [1] if classes == 2 else range(classes)
    by_class = np.ascontiguousarray(_by_class(scores, len(codes)))
    return [_fit(of_class, y == code, weights) for code, of_class in zip(codes, by_class, strict=True)]


def probabilities(curves: Sequence[Sigmoid], scores: Floats) -> Floats:
    """Each row's probability of each class."""
    by_class = _by_class(scores, len(curves))
    shares = np.column_stack([curve(of_class) for curve, of_class in zip(curves, by_class, strict=True)])
    if len(curves) == 1:
        return np.hstack([1 - shares, shares])
    totals = shares.sum(axis=1, keepdims=True)
    return np.asarray(np.divide(shares, totals, out=np.full(shares.shape, 1 / len(curves)), where=totals != 0))


def _by_class(scores: Floats, curves: int) -> Floats:
    """A line for each curve. The one curve of two classes is for the last column."""
    return scores.reshape(len(scores), -1).T[-curves:]


def _fit(scores: Floats, is_case: Bools, weights: Floats) -> Sigmoid:
    largest = np.abs(scores).max()
    unit = largest if largest >= _LARGE_SCORE else 1.0
    scaled = scores / unit
    cases = weights[is_case].sum()
    others = weights[~is_case].sum()
    targets = np.where(is_case, (cases + 1) / (cases + 2), 1 / (others + 2))

    def loss(point: Floats) -> tuple[float, Floats]:
        losses, slopes = soft_losses(-(point[0] * scaled + point[1]), targets, weights)
        return float(losses.sum()), -np.array([slopes @ scaled, slopes.sum()])

    a, b = minimise(loss, np.array([0, math.log((others + 1) / (cases + 1))]), _LIMITS).point
    return Sigmoid(a / unit, b)


@trusted
def kernel_is_trusted() -> bool:
    """Whether this gives the installed scikit-learn's probabilities to the last bit."""
    rows, test = probe_rows()
    model = RidgeClassifier().fit(rows.x, rows.y)
    every_row = np.arange(len(rows.y))
    calibrated = CalibratedClassifierCV(FrozenEstimator(model), cv=[(every_row, every_row)]).fit(rows.x, rows.y)
    curves = fit_sigmoids(model.decision_function(rows.x), rows.y, None)
    return np.array_equal(probabilities(curves, model.decision_function(test)), calibrated.predict_proba(test))
