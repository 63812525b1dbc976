"""Random-effects meta-analysis of the origins' scores, with the prediction interval for a new origin."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from doubleloop.arrays import Floats
from doubleloop.inference.row_estimates import RowEstimate
from doubleloop.inference.scales import NO_ENDS, Ends, Scale, Z, t_quantile

# docs/evidence.md has the simulation.
_MAY_NOT_COVER = (
    "The fitted models share training rows, and the spread between the groups is poorly known, so these intervals may "
    "cover under 95%: above all the prediction interval, where groups are small."
)
# The share of the groups that may be left out for their score.
_MOST_LEFT_OUT = 0.2


@dataclass(frozen=True)
class MetaAnalysis:
    """The pooled score and its intervals, in the metric's units. `tau2` is on the scale of the analysis."""

    estimate: float
    interval: Ends
    prediction: Ends
    tau2: float
    i2: float
    # Where the groups agree more than chance allows, Hartung and Knapp's interval shrinks towards a point.
    is_too_narrow: bool = False


def effect_of(estimate: RowEstimate, scale: Scale) -> tuple[float, float] | None:
    """An origin's score and its variance on the scale, or None if it has no interval."""
    if estimate.value is None or estimate.standard_error is None or estimate.low is None:
        return None
    if estimate.standard_error or not estimate.trials:
        return scale.to(estimate.value), (estimate.standard_error * scale.slope(estimate.value)) ** 2
    # Half a success and half a failure, since leaving out the perfect origins would bias the mean.
    share = round((estimate.value - scale.low) / (scale.high - scale.low))
    right = share * estimate.trials + 0.5
    wrong = (1 - share) * estimate.trials + 0.5
    return math.log(right / wrong), 1 / right + 1 / wrong


def pooled(estimates: Sequence[RowEstimate], scale: Scale) -> tuple[MetaAnalysis | None, list[str]]:
    """The meta-analysis of the groups that have an interval, if one can be made, and what its reader must know."""
    used = [(group, effect) for group in estimates if (effect := effect_of(group, scale))]
    # Leaving out a group for its size biases nothing, but leaving it out for its score does.
    fixed = sum(group.standard_error == 0 and group.low is None for group in estimates)
    bias = f"{fixed} of the groups lack an interval because of their score, so a mean without them is biased."
    notes = [bias] if fixed and used else []
    if len(used) < 2 or fixed > _MOST_LEFT_OUT * (fixed + len(used)):
        return None, notes or ["It takes two groups with an interval."]
    values = [group.value or 0 for group, _ in used]
    if all(math.isclose(value, values[0], rel_tol=1e-12) for value in values):
        notes.append("Every group has the same score, so there is no spread to make an interval from.")
        return MetaAnalysis(values[0], NO_ENDS, NO_ENDS, 0.0, 0.0), notes
    if at_bound := sum(not group.standard_error for group, _ in used):
        notes.append(
            f"{at_bound} of the groups score at an end of the range. Each is given half a success and half a failure, "
            "which draws the mean towards the middle."
        )
    if len(used) < 3:
        notes.append("A prediction interval takes three groups.")
    notes.append(_MAY_NOT_COVER)
    analysis = meta_analysis([effect for _, effect in used], scale)
    if analysis.is_too_narrow:
        notes.append("The groups happen to agree closely, so these intervals are narrower than their rows support.")
    return analysis, notes


def meta_analysis(effects: Sequence[tuple[float, float]], scale: Scale) -> MetaAnalysis:
    """The meta-analysis of two or more effects with their variances: REML, with Hartung and Knapp's interval."""
    y, variances = np.transpose(effects)
    count = len(effects)
    tau2 = _reml(y, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(y, weights=weights))
    variance = float(np.average((y - mean) ** 2, weights=weights)) / (count - 1)

    def around(degrees_of_freedom: int, spread: float) -> Ends:
        if degrees_of_freedom < 1 or spread < 1e-24:
            return NO_ENDS
        half = t_quantile(degrees_of_freedom) * math.sqrt(spread)
        return scale.back(mean - half), scale.back(mean + half)

    fixed = 1 / variances
    typical = float((count - 1) * fixed.sum() / (fixed.sum() ** 2 - fixed @ fixed))
    interval = around(count - 1, variance)
    prediction = around(count - 2, tau2 + variance)
    is_too_narrow = bool(t_quantile(count - 1) ** 2 * variance < Z**2 / fixed.sum())
    return MetaAnalysis(scale.back(mean), interval, prediction, tau2, tau2 / (tau2 + typical), is_too_narrow)


def _reml(y: Floats, variances: Floats) -> float:
    """The variance between the groups, tau squared, by restricted maximum likelihood."""

    def deviance(tau: float) -> float:
        weights = 1 / (variances + tau**2)
        residuals = y - weights @ y / weights.sum()
        return float(weights @ residuals**2 - np.log(weights).sum() + np.log(weights.sum()))

    if not np.ptp(y):
        return 0.0
    # The likelihood can have two peaks, so a grid finds the higher one first.
    grid = np.linspace(0, 1, 41) ** 2 * 2 * np.ptp(y)
    best = int(np.argmin([deviance(tau) for tau in grid]))
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    optimum = optimize.minimize_scalar(deviance, bounds=bounds, method="bounded", options={"xatol": 1e-10})
    return float(optimum.x) ** 2 if optimum.fun < deviance(0) - 1e-12 else 0.0
