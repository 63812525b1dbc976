"""Predicted risks of an event by a horizon, judged where some outcomes are censored (McLernon et al., 2023)."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from typing_extensions import override

from doubleloop.arrays import Array, Bools, Floats
from doubleloop.inference.censored_slopes import cox_slope, incidence_slope
from doubleloop.inference.incidence import Incidence, incidence_by
from doubleloop.inference.risks import NO_FIGURE, Calibration, Figure, Risks
from doubleloop.inference.row_estimates import MAY_NOT_COVER, RowEstimate
from doubleloop.inference.scales import Z, t_quantile, wilson
from doubleloop.portable.follow_up import CENSORED, COMPETING, entry_times

# Stands in for a risk of 0 or 1, which has no complementary log-log.
_CERTAIN = 1e-4
_FEW_EVENTS = 10
# The share of the rows that each point of the smooth curve rests on.
_SPAN = 0.4
_FEWEST_SMOOTHED = 40
_POINTS = 30
_ROWS_A_BIN = 30
TOO_SHORT = "The follow-up of these rows ends before the horizon, so their risk by then is unknown."


@dataclass(frozen=True, kw_only=True)
class CensoredRisks(Risks):
    """Here `outcome` says who is seen to have the event by the horizon. What is observed comes from `y`."""

    y: Array
    horizon: float

    @cached_property
    def _row_weights(self) -> Floats:
        return np.ones(len(self.risk)) if self.row_weights is None else self.row_weights

    @cached_property
    def _incidence(self) -> Incidence:
        return Incidence.by(self.horizon, self.y, self._row_weights)

    @cached_property
    @override
    def weights(self) -> Floats:
        """With late entry, rows of a high risk are lost before they are seen. Those that were seen make up for it."""
        weights = self._row_weights if entry_times(self.y) is None else self._incidence.masses
        return np.asarray(weights / weights.mean())

    @property
    @override
    def why_unknown(self) -> str | None:
        return None if self._incidence.is_known else TOO_SHORT

    @override
    def observed(self, among: Bools | None = None) -> float:
        if among is None:
            return self._incidence.value
        return incidence_by(self.horizon, self.y[among], self._row_weights[among]) if among.any() else 0.0

    @override
    def brier(self) -> float:
        return float(self._incidence.masses @ (self.outcome - self.risk) ** 2)

    def _error(self, influence: Floats) -> tuple[float, float]:
        """The standard error of a figure with each prediction's influence, and the width of 95% in such errors."""
        units = np.unique(self.positions if self.clusters is None else self.clusters, return_inverse=True)[1]
        count = int(units.max()) + 1
        variance = float(np.sum(np.bincount(units, influence) ** 2))
        if self.clusters is None or count < 2:
            return math.sqrt(variance), Z
        return math.sqrt(variance * count / (count - 1)), t_quantile(count - 1)

    def _share(self, value: float, influence: Floats, rows: Bools) -> RowEstimate:
        """A share with Wilson's interval, for as many trials as its error is worth; or at 0 or 1, as its `rows` are."""
        error, reach = self._error(influence)
        trials = float(len(np.unique(self.positions[rows])))
        if error > 1e-12 and 0 < value < 1:
            trials = value * (1 - value) * (Z / (reach * error)) ** 2
        return RowEstimate(value, error, *wilson(value, trials), "wilson") if trials else RowEstimate(value)

    def calibration(self) -> Calibration:
        """The ratio of the observed risk to the mean predicted one; and the slope and intercept of their cloglog."""
        if reason := self.why_unknown:
            return Calibration(reason=reason)
        observed = self._share(self.observed(), self._incidence.influence, self._incidence.masses > 0)
        ends = np.array([observed.value, observed.low, observed.high], float)
        expected = self.mean(self.risk)
        ratio: Figure = (ends[0] / expected, ends[1] / expected, ends[2] / expected) if expected > 0 else NO_FIGURE
        events = len(np.unique(self.positions[self.outcome]))
        if not events or ends[0] > 1 - 1e-12:
            return Calibration(observed_expected=ratio, reason="All rows have one outcome, so no line can be fitted.")
        scores = np.log(-np.log1p(-np.clip(self.risk, _CERTAIN, 1 - _CERTAIN)))
        value, low, high = (self._shift(scores, end) for end in ends)
        slope = self._slope(scores) if self.varies and np.ptp(scores) > 1e-10 else NO_FIGURE
        reasons = []
        if slope == NO_FIGURE:
            reasons.append(
                f"The risks {'separate the outcomes' if self.varies else 'do not vary'}, so there is no slope."
            )
        if events < _FEW_EVENTS:
            reasons.append(f"Only {events} events by the horizon were tested, {MAY_NOT_COVER}")
        return Calibration((value, low, high), slope, ratio, " ".join(reasons) or None)

    def _shift(self, scores: Floats, wanted: float) -> float:
        """What must be added to the scores for the mean risk to be this one."""
        return float(optimize.brentq(lambda shift: self.mean(-np.expm1(-np.exp(scores + shift))) - wanted, -60, 60))

    def _slope(self, scores: Floats) -> Figure:
        if (self.y[:, 0] == COMPETING).any():
            # Hazards would speak of one cause alone, where the risks are of the event among all.
            fitted = incidence_slope(scores, self.outcome, self._incidence.masses)
        else:
            y = self.y.copy()
            y[y[:, 1] > self.horizon, 0] = CENSORED
            fitted = cox_slope(scores, y, self._row_weights)
        if fitted is None:
            return NO_FIGURE
        error, reach = self._error(fitted.influence)
        if fitted.model_error and self.clusters is None:
            error = fitted.model_error * math.sqrt(len(scores) / self.rows)
        return fitted.slope, fitted.slope - reach * error, fitted.slope + reach * error

    def rates(self, threshold: float) -> dict[str, RowEstimate]:
        """The rates at a risk, from the incidence on each side of it (Heagerty, Lumley and Pepe, 2000)."""
        flagged = self.risk >= threshold
        true_positive, false_positive = self._cells(flagged)
        false_negative, true_negative = self._cells(~flagged)
        is_known = self._incidence.masses > 0
        is_case = self.outcome
        return {
            "sensitivity": self._rate(true_positive, false_negative, is_case, "No row is positive."),
            "specificity": self._rate(true_negative, false_positive, is_known & ~is_case, "No row is negative."),
            "ppv": self._rate(true_positive, false_positive, is_known & flagged, "No row is predicted positive."),
            "npv": self._rate(true_negative, false_negative, is_known & ~flagged, "No row is predicted negative."),
        }

    def _cells(self, side: Bools) -> tuple[tuple[float, Floats], tuple[float, Floats]]:
        """The shares of all rows that are on this side with the event, and without: each with its influence."""
        share = self.mean(side)
        of_share = self.weights * (side - share) / len(side)
        of_incidence = np.zeros(len(side))
        incidence = 0.0
        if side.any():
            on_this_side = Incidence.by(self.horizon, self.y[side], self._row_weights[side])
            incidence = on_this_side.value
            of_incidence[side] = on_this_side.influence
        with_event = share * incidence, share * of_incidence + incidence * of_share
        return with_event, (share - with_event[0], of_share - with_event[1])

    def _rate(
        self, right: tuple[float, Floats], wrong: tuple[float, Floats], rows: Bools, why_none: str
    ) -> RowEstimate:
        total = right[0] + wrong[0]
        if self.why_unknown or total < 1e-12:
            return RowEstimate(None, reason=self.why_unknown or why_none)
        value = min(max(right[0] / total, 0.0), 1.0)
        return self._share(value, (wrong[0] * right[1] - right[0] * wrong[1]) / total**2, rows)

    @override
    def smooth_curve(self) -> tuple[Floats, Floats] | None:
        """The incidence among rows of like risk, at their mean risk, so that right risks give the diagonal."""
        if not self.varies or len(np.unique(self.risk)) < _FEWEST_SMOOTHED:
            return None
        ranks = np.argsort(np.argsort(self.risk)) / (len(self.risk) - 1)
        points = []
        for centre in np.linspace(0, 1, _POINTS):
            nearness = np.clip(1 - (2 * (ranks - centre) / _SPAN) ** 2, 0, 1)
            near = nearness > 0
            if self.weights[near].any():
                mean_risk = np.average(self.risk[near], weights=(nearness * self.weights)[near])
                points.append(
                    (mean_risk, incidence_by(self.horizon, self.y[near], (nearness * self._row_weights)[near]))
                )
        mean_risks, incidences = np.transpose(points)
        return mean_risks, incidences

    @override
    def binned_curve(self) -> tuple[Floats, Floats]:
        bins = min(max(int(self.rows) // _ROWS_A_BIN, 2), 10) if self.varies else 1
        # By value, so that equal risks stay together.
        codes = np.searchsorted(np.quantile(self.risk, np.arange(1, bins) / bins), self.risk)
        groups = [codes == code for code in np.unique(codes[self.weights > 0])]
        mean_risks = [np.average(self.risk[group], weights=self.weights[group]) for group in groups]
        return np.array(mean_risks), np.array([self.observed(group) for group in groups])

    @override
    def shares_treated(self, thresholds: Floats) -> tuple[Floats, Floats]:
        treated = (self.risk >= threshold for threshold in thresholds)
        shares, incidences = np.transpose([(self.mean(rows), self.observed(rows)) for rows in treated])
        return shares * incidences, shares * (1 - incidences)
