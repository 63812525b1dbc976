"""The standard errors of a Cox model without a penalty, and the test of its proportional hazards."""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.portable.follow_up import aalen_johansen, value_at
from doubleloop.portable.partial_likelihood import PartialLikelihood

# At the likelihood's peak, a further step of Newton's would gain less than this share of an average row's weight.
_MOST_GAIN = 1e-3
# And it would move no row's score by this much. Where a coefficient is infinite, each step adds about 1.
_MOST_MOVEMENT = 0.05
_WORST_CONDITION = 1e12


class FittedCox:
    """A likelihood with the coefficients that were fitted to it."""

    def __init__(self, likelihood: PartialLikelihood, coefficients: Floats) -> None:
        self._likelihood = likelihood
        self._coefficients = coefficients
        _, self._gradient, self._information = likelihood.at(coefficients)
        self._variance = _inverse(self._information)

    @property
    def is_at_peak(self) -> bool:
        """Whether the coefficients are the only ones that make the likelihood greatest, as all the rest assumes."""
        gain = self._gradient @ self._variance @ self._gradient
        return bool(gain < _MOST_GAIN * self._likelihood.weights.mean())

    @property
    def is_finite(self) -> Bools:
        """For each coefficient, whether it has settled. That of a category without events never does."""
        return np.asarray(np.abs(self._variance @ self._gradient) * np.ptp(self._likelihood.x, axis=0) < _MOST_MOVEMENT)

    def errors(self) -> Floats:
        """The standard errors, where rows are independent and have no weights."""
        return np.asarray(np.sqrt(np.diag(self._variance)))

    def robust_errors(self, clusters: Ints) -> Floats:
        """The sandwich standard errors of Lin and Wei (1989), where rows with the same code may be dependent."""
        influence = self._likelihood.score_residuals(self._coefficients) @ self._variance
        by_cluster = np.zeros((clusters.max() + 1, influence.shape[1]))
        np.add.at(by_cluster, clusters, influence)
        return np.asarray(np.linalg.norm(by_cluster, axis=0))

    def drift_statistics(self, y: Array, groups: Sequence[Ints]) -> list[float]:
        """For each group of coefficients, the chi-square of the score test that they change with time, or NaN.

        This is the test of Grambsch and Therneau (1994), with time on the scale of the Kaplan-Meier curve, as in
        `cox.zph` of R's survival 3. `y` has the rows' one kind of event.
        """
        progress = value_at(*aalen_johansen(y), np.nextafter(y[:, 1], -np.inf))
        progress -= progress[y[:, 0] == 1].mean()
        _, score, joint = self._likelihood.at(self._coefficients, progress)
        _, _, of_drifts = self._likelihood.at(self._coefficients, progress**2)
        variance = of_drifts - joint @ self._variance @ joint
        return [float(score[group] @ _inverse(variance[np.ix_(group, group)]) @ score[group]) for group in groups]


def _inverse(matrix: Floats) -> Floats:
    """The inverse of a symmetric matrix, whatever the units of its columns; or NaN unless it is positive definite."""
    nothing = np.full(matrix.shape, np.nan)
    if not (np.isfinite(matrix).all() and (np.diag(matrix) > 0).all()):
        return nothing
    sizes = np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))
    values, vectors = np.linalg.eigh(matrix / sizes)
    return np.asarray((vectors / values) @ vectors.T / sizes) if values[0] * _WORST_CONDITION > values[-1] else nothing
