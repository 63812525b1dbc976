"""Cox's (1972) model with a ridge penalty, by Newton's method on sums over the rows in the order of their times.

The steps and the rule to stop are those of scikit-survival's `CoxPHSurvivalAnalysis`, so the coefficients equal its own
but for rounding.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.recipes import Recipe
from doubleloop.portable.partial_likelihood import PartialLikelihood
from doubleloop.portable.survival_models import centred, is_beyond_library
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


def sorted_sums(data: Prepared, recipes: Sequence[Recipe]) -> Answer | None:
    """The shortcut for Cox's ridge regression. An outer cell is left alone, as its coefficients are recorded."""
    params = recipes[0].estimator.params
    is_ridge = params["alpha"] > 0 and not params["l1_ratio"]
    if (
        data.fold.outer
        or is_beyond_library(data.rows)
        or not (is_ridge and can_be_fitted(data.rows) and kernel_is_trusted())
    ):
        return None
    centring, x = data.shared("centred", lambda: centred(data.train))
    likelihood = data.shared(
        f"likelihood {params['ties']}", lambda: PartialLikelihood(replace(data.rows, x=x), params["ties"])
    )
    tol = _TOL if params["tol"] is None else params["tol"]
    coefficients = _newton(likelihood, params["alpha"], params["n_iter"] or _MOST_STEPS, tol)
    if coefficients is None:
        return None
    test = data.test if centring is None else centring.transform(data.test)
    output = hazard_output(data, x @ coefficients, test @ coefficients, ties=params["ties"])
    return lambda recipe: output


def _newton(likelihood: PartialLikelihood, alpha: float, most_steps: int, tol: float) -> Floats | None:
    """The coefficients; or None where rounding could lead the plain fit elsewhere, or where it would warn."""
    coefficients: Floats = np.zeros(likelihood.x.shape[1])
    before = coefficients
    penalised = partial(likelihood.penalised, alpha=alpha)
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
    coefficients = _newton(PartialLikelihood(rows, "efron"), 0.5, _MOST_STEPS, _TOL)
    expected = CoxPHSurvivalAnalysis(0.5, ties="efron").fit(rows.x, rows.y).coef_
    return coefficients is not None and np.allclose(coefficients, expected, rtol=0, atol=1e-9)
