"""Cox's (1972) partial likelihood, from sums over the rows in the order of their times.

Ties are Efron's (1977) or Breslow's (1974). Weights, late entry and strata count as in R's `coxph`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .rows import Array, Rows
from .spans import Spans

# Minus the log likelihood, its gradient and its Hessian.
Derivatives = tuple[float, Array, Array]


class PartialLikelihood:
    """The likelihood of some rows. With `strata`, a row is at risk only beside those of the same value."""

    def __init__(self, rows: Rows, ties: str, strata: Array | None = None) -> None:
        self.x: Array = rows.x
        self.weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
        self.observed: Array = self.weights * rows.y["event"]
        strata = np.zeros(len(rows.y)) if strata is None else strata
        with_events = np.unique(strata[rows.y["event"]])
        self._strata = [_Stratum.of(rows, np.flatnonzero(strata == value), ties) for value in with_events]

    def at(self, coefficients: Array, factors: Array | None = None) -> Derivatives:
        """Minus the log likelihood, with its gradient and its Hessian.

        `factors` has a function of each row's time, which multiplies what the events at that time add.
        """
        width = len(coefficients)
        loss = 0.0
        gradient = np.zeros(width)
        hessian = np.zeros((width, width))
        for stratum in self._strata:
            of_stratum = stratum.at(coefficients, factors)
            loss += of_stratum[0]
            gradient += of_stratum[1]
            hessian += of_stratum[2]
        return loss, gradient, hessian

    def penalised(self, coefficients: Array, alpha: float | Array) -> Derivatives:
        """The same with a ridge penalty: one for all columns, or one for each."""
        loss, gradient, hessian = self.at(coefficients)
        penalty = float(coefficients @ (alpha * coefficients)) / 2
        return loss + penalty, gradient + alpha * coefficients, hessian + alpha * np.eye(len(coefficients))

    def loss_and_expected(self, coefficients: Array) -> tuple[float, Array]:
        """Minus the log likelihood, and the weight of events that each row's risk leads one to expect of it."""
        total = 0.0
        expected = np.zeros(len(self.x))
        for stratum in self._strata:
            loss, expected[stratum.positions] = stratum.loss_and_expected(coefficients)
            total += loss
        return total, expected

    def score_residuals(self, coefficients: Array) -> Array:
        """What each row adds to the gradient of the log likelihood, times its weight (Lin and Wei 1989)."""
        residuals = np.zeros(self.x.shape)
        for stratum in self._strata:
            residuals[stratum.positions] = stratum.score_residuals(coefficients)
        return residuals


@dataclass(frozen=True)
class _Stratum:
    """Rows that share a baseline. They stand from the latest time to the earliest."""

    positions: Array
    x: Array
    weights: Array
    events: Array
    # Among the events, the first at each of their distinct times.
    first_tied: Array
    # For each event: which of those times it has, the number of events then, and the last row that lasts until then.
    which_time: Array
    tied: Array
    last_lasting: Array
    # For each event, the share of those tied with it that has left the risk set.
    departed: Array
    # For each row, the first event that is not after it.
    first_faced: Array
    # With late entry, the events at which each row is at risk.
    spans: Spans | None

    @classmethod
    def of(cls, rows: Rows, positions: Array, ties: str) -> Self:
        positions = positions[np.argsort(-rows.y["time"][positions], kind="stable")]
        rows = rows.take(positions)
        earliness = -rows.y["time"]
        events = np.flatnonzero(rows.y["event"])
        of_events = earliness[events]
        _, first_tied, which, counts = np.unique(of_events, return_index=True, return_inverse=True, return_counts=True)
        first_faced = np.searchsorted(of_events, earliness)
        first_missed = None if rows.entries is None else np.searchsorted(of_events, -rows.entries)
        return cls(
            positions,
            rows.x,
            np.ones(len(positions)) if rows.weights is None else rows.weights,
            events,
            first_tied,
            which,
            counts[which],
            np.searchsorted(earliness, of_events, side="right") - 1,
            (np.arange(len(events)) - first_tied[which]) / counts[which] * (ties == "efron"),
            first_faced,
            None if first_missed is None else Spans(first_faced, first_missed, len(events)),
        )

    def at(self, coefficients: Array, factors: Array | None) -> Derivatives:
        risks, hazards, totals, means = self._risk_sets(coefficients)
        ending = self.weights[self.events] * (1 if factors is None else factors[self.positions[self.events]])
        shared = self._mean_over_ties(ending[:, None])
        expected = hazards * self._over_faced(shared / totals)
        loss = (shared * np.log(totals)).sum() - ending @ risks[self.events]
        gradient = (shared * means - ending[:, None] * self.x[self.events]).sum(axis=0)
        return float(loss), gradient, (self.x * expected).T @ self.x - (shared * means).T @ means

    def loss_and_expected(self, coefficients: Array) -> tuple[float, Array]:
        risks, hazards = self._hazards(coefficients)
        totals = self._at_risk(hazards)
        ending = self.weights[self.events]
        shared = self._mean_over_ties(ending[:, None])
        loss = (shared * np.log(totals)).sum() - ending @ risks[self.events]
        return float(loss), (hazards * self._over_faced(shared / totals))[:, 0]

    def score_residuals(self, coefficients: Array) -> Array:
        _, hazards, totals, means = self._risk_sets(coefficients)
        ending = self.weights[self.events, None]
        steps = self._mean_over_ties(ending) / totals
        residuals = hazards * (self._over_faced(steps * means) - self.x * self._over_faced(steps))
        residuals[self.events] += ending * (self.x[self.events] - self._mean_over_ties(means))
        return np.asarray(residuals)

    def _risk_sets(self, coefficients: Array) -> tuple[Array, Array, Array, Array]:
        """Each row's risk and weighted hazard; and at each event, the summed hazard and the mean row at risk."""
        risks, hazards = self._hazards(coefficients)
        totals = self._at_risk(hazards)
        return risks, hazards, totals, self._at_risk(hazards * self.x) / totals

    def _hazards(self, coefficients: Array) -> tuple[Array, Array]:
        risks = self.x @ coefficients
        # Only their differences matter, and this way no hazard overflows.
        risks -= risks.max()
        return risks, (self.weights * np.exp(risks))[:, None]

    def _at_risk(self, values: Array) -> Array:
        """For each event, the sum of the values of the rows at risk."""
        sums = self.spans.by_place(values) if self.spans else np.cumsum(values, axis=0)[self.last_lasting]
        return np.asarray(sums - self.departed[:, None] * self._over_ties(values[self.events]))

    def _over_faced(self, values: Array) -> Array:
        """For each row, the sum of the values of the events at which it was at risk."""
        until = np.vstack([np.cumsum(values[::-1], axis=0)[::-1], np.zeros(values.shape[1])])
        sums = self.spans.by_row(values) if self.spans else until[self.first_faced]
        sums[self.events] -= self._over_ties(self.departed[:, None] * values)
        return np.asarray(sums)

    def _over_ties(self, values: Array) -> Array:
        """For each event, the sum of the values of all the events at its time."""
        return np.asarray(np.add.reduceat(values, self.first_tied)[self.which_time])

    def _mean_over_ties(self, values: Array) -> Array:
        return np.asarray(self._over_ties(values) / self.tied[:, None])
