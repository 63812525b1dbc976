"""Cox's (1972) model with a ridge penalty, by Newton's method on sums over the rows in the order of their times.

Ties are Efron's (1977) or Breslow's (1974). The steps and the rule to stop are those of scikit-survival's
`CoxPHSurvivalAnalysis`, so the coefficients equal its own but for rounding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.survival_models import centred
from doubleloop_worker.training.shortcuts.guards import trusted_on_use
from doubleloop_worker.training.shortcuts.interface import Answer, Prepared
from doubleloop_worker.training.shortcuts.survival.outputs import can_be_fitted, hazard_output, survival_probe

# scikit-survival's defaults.
_MOST_STEPS = 100
_TOL = 1e-9
# Past these, rounding could show in the risks.
_WORST_CONDITION = 1e7
_WIDEST_RISKS = 30
# Of a step that is taken back, only the rise in the loss matters, so its hazards need only be finite.
_WIDEST_TRIED_RISKS = 300
_CLEAR_RISE = 1.001


@dataclass(frozen=True)
class _Likelihood:
    """The partial likelihood of some rows, which stand from the latest time to the earliest."""

    x: Floats
    events: Ints
    # For each event: the last row at risk; and among the events, the first and the last at its time.
    last_at_risk: Ints
    first_tied: Ints
    last_tied: Ints
    # For each event, the share of those tied with it that has left the risk set.
    departed: Floats
    # For each row, the first event that is not after it.
    first_faced: Ints

    @classmethod
    def of(cls, x: Floats, y: Array, ties: str) -> "_Likelihood":
        order = np.argsort(-y["time"], kind="stable")
        earliness = -y["time"][order]
        events = np.flatnonzero(y["event"][order])
        of_events = earliness[events]
        first_tied = np.searchsorted(of_events, of_events)
        last_tied = np.searchsorted(of_events, of_events, side="right") - 1
        departed = (np.arange(len(events)) - first_tied) / (last_tied + 1 - first_tied) * (ties == "efron")
        last_at_risk = np.searchsorted(earliness, of_events, side="right") - 1
        return cls(
            x[order], events, last_at_risk, first_tied, last_tied, departed, np.searchsorted(of_events, earliness)
        )

    def at(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """Minus the log likelihood, with its gradient and its Hessian."""
        risks = self.x @ coefficients
        hazards = np.exp(risks)
        moments = hazards[:, None] * np.column_stack([np.ones(len(risks)), self.x])
        at_risk = np.cumsum(moments, axis=0)[self.last_at_risk]
        at_risk -= self.departed[:, None] * self._over_ties(moments[self.events])
        totals = at_risk[:, 0]
        means = at_risk[:, 1:] / totals[:, None]
        baseline = np.append(np.cumsum(1 / totals[::-1])[::-1], 0)[self.first_faced]
        baseline[self.events] -= self._over_ties(self.departed / totals)
        loss = np.log(totals).sum() - risks[self.events].sum()
        gradient = (means - self.x[self.events]).sum(axis=0)
        return float(loss), gradient, (self.x.T * (hazards * baseline)) @ self.x - means.T @ means

    def _over_ties(self, values: Floats) -> Floats:
        """For each event, the sum of the values of all the events at its time."""
        running = np.cumsum(values, axis=0)
        return np.asarray(running[self.last_tied] - running[self.first_tied] + values[self.first_tied])


def sorted_sums(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for Cox's ridge regression. An outer cell is left alone, as its coefficients are recorded."""
    params = recipes[0].estimator.params
    is_ridge = params["alpha"] > 0 and not params["l1_ratio"]
    if data.fold.outer or not (is_ridge and can_be_fitted(data.rows) and kernel_is_trusted()):
        return None
    centring, x = data.shared("centred", lambda: centred(data.train))
    likelihood = data.shared(f"likelihood {params['ties']}", lambda: _Likelihood.of(x, data.y, params["ties"]))
    tol = _TOL if params["tol"] is None else params["tol"]
    coefficients = _newton(likelihood, params["alpha"], params["n_iter"] or _MOST_STEPS, tol)
    if coefficients is None:
        return None
    test = data.test if centring is None else centring.transform(data.test)
    output = hazard_output(data, x @ coefficients, test @ coefficients, params["ties"])
    return lambda recipe: output


def _newton(likelihood: _Likelihood, alpha: float, most_steps: int, tol: float) -> Floats | None:
    """The coefficients; or None where rounding could lead the plain fit elsewhere, or where it would warn."""
    width = likelihood.x.shape[1]
    coefficients: Floats = np.zeros(width)
    before = coefficients

    def penalised(point: Floats) -> tuple[float, Floats, Floats]:
        loss, gradient, hessian = likelihood.at(point)
        return loss + alpha * float(point @ point) / 2, gradient + alpha * point, hessian + alpha * np.eye(width)

    _, gradient, curvature = penalised(coefficients)
    last_loss = np.inf
    for _ in range(most_steps):
        trial = coefficients - np.linalg.solve(curvature, gradient)
        spread = np.ptp(likelihood.x @ trial)
        if not spread < _WIDEST_TRIED_RISKS:
            return None
        loss, gradient, curvature = penalised(trial)
        if loss > last_loss * _CLEAR_RISE:
            # Skewed columns make a step overshoot. The plain fit then takes back half of the one before.
            coefficients = (before + coefficients) / 2
            last_loss, gradient, curvature = penalised(coefficients)
            continue
        if not (spread < _WIDEST_RISKS and 0 < loss <= last_loss * (1 + 1e-13)):
            return None
        before = coefficients
        coefficients = trial
        if abs(1 - loss / last_loss) < tol:
            return coefficients if np.linalg.cond(curvature) < _WORST_CONDITION else None
        last_loss = loss
    return None


@trusted_on_use
def kernel_is_trusted() -> bool:
    """Whether these steps reach the installed scikit-survival's coefficients."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    rows, _ = survival_probe()
    coefficients = _newton(_Likelihood.of(rows.x, rows.y, "efron"), 0.5, _MOST_STEPS, _TOL)
    expected = CoxPHSurvivalAnalysis(0.5, ties="efron").fit(rows.x, rows.y).coef_
    return coefficients is not None and np.allclose(coefficients, expected, rtol=0, atol=1e-9)
