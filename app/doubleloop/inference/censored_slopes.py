"""The slope of censored outcomes on one score, with what each row adds to its error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from doubleloop.arrays import Array, Bools, Floats
from doubleloop.portable.follow_up import entry_times
from doubleloop.portable.partial_likelihood import PartialLikelihood
from doubleloop.portable.rows import Rows
from doubleloop.portable.survival_scores import structured

# In standard deviations of the score. A steeper slope means that the scores separate the outcomes.
_STEEPEST = 15


@dataclass(frozen=True)
class Slope:
    """A slope, each row's influence on it, and the error that the model itself gives if it has one."""

    slope: float
    influence: Floats
    model_error: float | None = None


def cox_slope(scores: Floats, y: Array, weights: Floats) -> Slope | None:
    """The coefficient of a Cox model on the scores, with Efron's ties; or None if it has no finite one."""
    spread = float(scores.std())
    z = (scores - scores.mean()) / spread
    likelihood = PartialLikelihood(Rows(z[:, None], structured(y), weights, entries=entry_times(y)), "efron")
    slope = _root(lambda slope: -float(likelihood.at(np.array([slope]))[1][0]))
    if slope is None:
        return None
    information = float(likelihood.at(np.array([slope]))[2][0, 0])
    if information < 1e-9:
        return None
    residuals = likelihood.score_residuals(np.array([slope]))[:, 0]
    return Slope(slope / spread, residuals / information / spread, 1 / np.sqrt(information) / spread)


def _root(falling: Callable[[float], float]) -> float | None:
    """Where a falling function is 0. The search widens from 0, as steep slopes lose the digits of a risk set."""
    for reach in (1, 3, 7, _STEEPEST):
        with np.errstate(all="ignore"):
            if falling(-reach) > 1e-9 and falling(reach) < -1e-9:
                return float(optimize.brentq(falling, -reach, reach, xtol=1e-12))
    return None


def incidence_slope(scores: Floats, has_event: Bools, masses: Floats) -> Slope | None:
    """The slope of a regression of the outcomes with the complementary log-log link, weighted for censoring.

    That is the direct binomial regression of Scheike, Zhang and Gerds (2008). Its error takes the weights as known,
    which errs on the wide side.
    """
    spread = float(scores.std())
    design = np.column_stack([np.ones(len(scores)), (scores - scores.mean()) / spread])

    def hazards_at(coefficients: Floats) -> Floats:
        return np.asarray(np.exp(np.clip(design @ coefficients, -30, 5)))

    def terms_at(coefficients: Floats) -> Floats:
        """What each row adds to the gradient of the log likelihood."""
        hazards = hazards_at(coefficients)
        return np.asarray(design * (masses * np.where(has_event, hazards / np.expm1(hazards), -hazards))[:, None])

    def information_at(coefficients: Floats) -> Floats:
        hazards = hazards_at(coefficients)
        return np.asarray(design.T @ (design * (masses * hazards**2 / np.expm1(hazards))[:, None]))

    def gradient_at(coefficients: Floats) -> Floats:
        return np.asarray(terms_at(coefficients).sum(axis=0))

    start = np.array([np.log(-np.log1p(-masses @ has_event)), 0])
    solution = optimize.root(gradient_at, start, tol=1e-12)
    information = information_at(solution.x)
    is_solved = np.abs(solution.fun).max() < 1e-8 and abs(solution.x[1]) < _STEEPEST
    if not is_solved or np.linalg.eigvalsh(information)[0] < 1e-9:
        return None
    return Slope(float(solution.x[1]) / spread, terms_at(solution.x) @ np.linalg.inv(information)[1] / spread)
