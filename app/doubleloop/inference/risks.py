"""Predicted risks beside the outcomes: what was observed at each risk, and the net benefit of acting on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doubleloop.arrays import Array, Bools, Floats, Ints
from doubleloop.inference.pooling import effective_rows

THRESHOLDS = np.arange(1, 100) / 100
# The share of the rows that each point of the smooth curve rests on.
_SPAN = 0.75
_MOST_SMOOTHED = 20_000
_ROWS_A_BIN = 10
_FEWEST_LEVELS = 6

# A value and the ends of its 95% interval.
Figure = tuple[float, float, float] | tuple[float, None, None] | tuple[None, None, None]
NO_FIGURE: Figure = None, None, None


@dataclass(frozen=True)
class Risks:
    """Predicted risks of one class, beside whether each row had it."""

    risk: Floats
    outcome: Array
    positions: Ints
    # Set where the errors are robust ones: each prediction's origin; or with row weights, at least its row.
    clusters: Ints | None = None
    # False where each fit gives one risk to all its rows, as the dummy does.
    varies: bool = True
    row_weights: Floats | None = None

    @cached_property
    def weights(self) -> Floats:
        """How much each prediction counts, with a mean of 1."""
        return np.ones(len(self.risk)) if self.row_weights is None else self.row_weights / self.row_weights.mean()

    def mean(self, values: Array) -> float:
        """The weighted mean of a value for each prediction."""
        return float(np.mean(self.weights * values))

    @cached_property
    def rows(self) -> float:
        """How many independent rows the predictions are worth."""
        return effective_rows(self.positions, self.row_weights)

    @cached_property
    def cluster_count(self) -> int | None:
        """The number of clusters, if there are any."""
        return None if self.clusters is None else len(np.unique(self.clusters))

    @property
    def why_unknown(self) -> str | None:
        """Why the outcomes do not show what happened, if they do not."""
        return None

    def observed(self, among: Bools | None = None) -> float:
        """The share of the rows, or of those `among` them, that had the outcome."""
        rows = slice(None) if among is None else among
        return float(np.average(self.outcome[rows], weights=self.weights[rows]))

    def brier(self) -> float:
        """The mean squared error of the risks."""
        return self.mean((self.outcome - self.risk) ** 2)

    def smooth_curve(self) -> tuple[Floats, Floats] | None:
        """The observed share along the risks, by local linear regression. None where the risks take few values."""
        order = np.argsort(self.risk, kind="stable")
        if len(order) > _MOST_SMOOTHED:
            order = np.random.default_rng(0).choice(order, _MOST_SMOOTHED, replace=False)
        x = self.risk[order]
        y = self.outcome[order].astype(float)
        if not self.varies or len(np.unique(x)) < _FEWEST_LEVELS or self.rows < 20:
            return None
        grid = np.linspace(np.quantile(x, 0.01), np.quantile(x, 0.99), 60)
        curve = []
        for point in grid:
            distance = np.abs(x - point)
            reach = max(float(np.quantile(distance, _SPAN)), 0.1) * 1.0001
            root = np.clip(1 - (distance / reach) ** 3, 0, 1) ** 1.5 * np.sqrt(self.weights[order])
            curve.append(np.linalg.lstsq(np.column_stack([root, root * (x - point)]), root * y)[0][0])
        return grid, np.clip(curve, 0, 1)

    def binned_curve(self) -> tuple[Floats, Floats]:
        """The mean risk and the observed share in groups of equal size, or at each risk if there are few."""
        levels, which, counts = np.unique(self.risk, return_inverse=True, return_counts=True)
        totals = np.bincount(which, self.weights)
        shares = np.bincount(which, self.weights * self.outcome) / totals
        # A group that straddled two such risks would stand at one that no row has.
        if self.varies and len(levels) < _FEWEST_LEVELS:
            return levels, shares
        rows = np.repeat(np.column_stack([levels, shares, totals / counts]), counts, axis=0)
        bins = min(max(int(self.rows) // _ROWS_A_BIN, 2), 10, len(rows)) if self.varies else 1
        x, y = np.transpose([np.average(part[:, :2], 0, part[:, 2]) for part in np.array_split(rows, bins)])
        return x, y

    def shares_treated(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """At each of these rising thresholds: the shares of all rows that reach it with the outcome, and without."""
        reached = np.searchsorted(thresholds, self.risk, side="right")

        def share_treated(in_group: Array) -> Floats:
            by_highest_reached = np.bincount(reached, self.weights * in_group, len(thresholds) + 1)[1:]
            return np.cumsum(by_highest_reached[::-1])[::-1] / len(reached)

        return share_treated(self.outcome), share_treated(~self.outcome)

    def net_benefit(self) -> tuple[Floats, Floats]:
        """At each of THRESHOLDS: the net benefit of treating where the risk reaches it, and of treating all."""
        odds = THRESHOLDS / (1 - THRESHOLDS)
        true, false = self.shares_treated(THRESHOLDS)
        share = self.observed()
        return true - false * odds, share - (1 - share) * odds


@dataclass(frozen=True)
class Calibration:
    """How risks agree with outcomes. Perfect ones have the intercept 0, the slope 1 and the ratio 1."""

    intercept: Figure = NO_FIGURE
    slope: Figure = NO_FIGURE
    observed_expected: Figure = NO_FIGURE
    # Why a figure is missing, or a doubt about one.
    reason: str | None = None
