"""Whether predicted risks are right: the calibration intercept, slope and ratio, a smooth curve, and net benefit."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy import optimize, special

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.inference.pooling import Pool, effective_rows
from doubleloop.inference.row_estimates import MAY_NOT_COVER, resamples_origins
from doubleloop.inference.scales import Z, t_quantile, wilson

THRESHOLDS = np.arange(1, 100) / 100
# Stands in for a risk of exactly 0 or 1, which has no logit.
_CERTAIN = 0.001
_ROUNDING = 1e-10
_FEW_OF_A_CLASS = 10
_FEW_ORIGINS = 30
# The share of the rows that each point of the smooth curve rests on.
_SPAN = 0.75
_MOST_SMOOTHED = 20_000
_ROWS_A_BIN = 10
_FEWEST_LEVELS = 6

# A value and the ends of its 95% interval.
Figure = tuple[float, float, float] | tuple[float, None, None] | tuple[None, None, None]
_NONE: Figure = None, None, None
_MOST_IN_A_DESIGN = 20_000_000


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

    @classmethod
    def of(cls, pool: Pool, code: int, *, by_origin: bool = False) -> "Risks | None":
        """The pool's risks of the class with this code, or None if it has no probabilities."""
        if not pool.parts or pool.output.probability is None:
            return None
        groups = pool.problem.groups
        weights = pool.problem.weights_at(pool.positions)
        of_rows = None if weights is None else pool.positions
        risks = [part.output.class_scores("probabilities")[:, code] for part in pool.parts if len(part.positions) > 1]
        return cls(
            # A sum of probabilities can pass 1 by rounding, and then has no logit.
            np.clip(pool.output.probability[:, code].astype(float), 0, 1),
            pool.problem.cases(code, pool.positions),
            pool.positions,
            groups[pool.positions] if by_origin and groups is not None else of_rows,
            any(np.ptp(of_fit) > 0 for of_fit in risks or [pool.output.probability[:, code]]),
            weights,
        )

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


@dataclass(frozen=True)
class Calibration:
    """How risks agree with outcomes. Perfect ones have the intercept 0, the slope 1 and the ratio 1."""

    intercept: Figure = _NONE
    slope: Figure = _NONE
    observed_expected: Figure = _NONE
    # Why a figure is missing, or a doubt about one.
    reason: str | None = None


def calibration(risks: Risks, clinics: Ints | None = None) -> Calibration:
    """The slope from a logistic regression on the risks' logits, and the intercept with those as an offset.

    With each prediction's clinic, the slope's regression has an intercept for each.
    """
    ratio = _observed_expected(risks)
    logits = special.logit(risks.risk)
    rarer = min(len(np.unique(risks.positions[in_group])) for in_group in (risks.outcome, ~risks.outcome))
    if not rarer:
        return Calibration(observed_expected=ratio, reason="All rows have one outcome, so no line can be fitted.")
    certain = np.isinf(logits)
    if certain.mean() > 0.5:
        reason = "Most risks are exactly 0 or 1, so no line can be fitted. Add calibration to the method."
        return Calibration(observed_expected=ratio, reason=reason)
    bound = max(-special.logit(_CERTAIN), np.abs(logits[~certain]).max())
    logits = np.clip(logits, -bound, bound)
    varies = risks.varies and np.ptp(logits) > _ROUNDING
    intercept = _intercept(risks, logits)
    slope = _slope(risks, logits, clinics) if varies else _NONE
    reasons = []
    if certain.any():
        reasons.append(
            f"Risks of exactly 0 or 1 ({certain.mean():.1%}) were taken as {special.expit(-bound):.2g} from that end."
        )
    if intercept == _NONE:
        reasons.append("The risks are too near 0 and 1 to fit an intercept.")
    if slope == _NONE:
        reasons.append(f"The risks {'separate the classes' if varies else 'do not vary'}, so there is no slope.")
    if rarer < _FEW_OF_A_CLASS:
        reasons.append(f"Only {rarer} of one class were tested, {MAY_NOT_COVER}")
    elif risks.row_weights is not None and risks.rows < _FEW_ORIGINS:
        reasons.append(f"With their weights, the rows are worth only {risks.rows:.0f}, {MAY_NOT_COVER}")
    elif risks.cluster_count and risks.cluster_count < _FEW_ORIGINS:
        reasons.append(f"There are only {risks.cluster_count} origins, {MAY_NOT_COVER}")
    return Calibration(intercept, slope, ratio, " ".join(reasons) or None)


def calibration_fields(pool: Pool, code: int, *, why_no_interval: str | None = None) -> dict[str, Any]:
    """The figures of a CalibrationRow, for the pool's risks of one class."""
    risks = Risks.of(pool, code, by_origin=bool(pool.parts) and resamples_origins(pool))
    figures = calibration(risks) if risks else Calibration(reason=why_no_risks(pool))
    fields: dict[str, Any] = {}
    for name in ("intercept", "slope", "observed_expected"):
        fields[name], low, high = getattr(figures, name)
        fields[f"{name}_low"], fields[f"{name}_high"] = (None, None) if why_no_interval else (low, high)
    return fields | {
        "rows": len(np.unique(pool.positions)) if pool.parts else 0,
        "positive": pool.problem.classes[code],
        "reason": " ".join(filter(None, (figures.reason, why_no_interval))) or None,
    }


def slope_within_clinics(pool: Pool, code: int) -> Figure:
    """The slope with an intercept for each clinic, without which differing prevalence passes for a bad slope."""
    groups = pool.problem.groups
    if groups is None or not pool.parts:
        return _NONE
    _, clinic, sizes = np.unique(groups[pool.positions], return_inverse=True, return_counts=True)
    cases = np.bincount(clinic, pool.problem.cases(code, pool.positions))
    # A clinic with one outcome says nothing of a slope, and its intercept would be infinite.
    kept = np.flatnonzero(((cases > 0) & (cases < sizes))[clinic])
    risks = Risks.of(pool.within(kept), code) if len(sizes) * len(kept) <= _MOST_IN_A_DESIGN else None
    return calibration(risks, clinic[kept]).slope if risks else _NONE


def why_no_risks(pool: Pool) -> str:
    """The reason that `Risks.of` gives None for this pool."""
    return "The method gives no probabilities. Add calibration to it." if pool.parts else "No split has predictions."


def _intercept(risks: Risks, logits: Floats) -> Figure:
    # From afar, Newton's method can leap to where every risk is 0 or 1, and find no way back.
    reach = np.abs(logits).max() + 40
    observed = risks.mean(risks.outcome)
    start = optimize.brentq(lambda shift: risks.mean(special.expit(logits + shift)) - observed, -reach, reach)
    return _last_coefficient(risks, np.ones((len(logits), 1)), logits, start)


def _slope(risks: Risks, logits: Floats, clinics: Ints | None = None) -> Figure:
    # Fitted in standard units, or risks that barely vary would pass for ones that separate the classes.
    spread = float(logits.std())
    intercepts = np.ones(len(logits)) if clinics is None else clinics[:, None] == np.unique(clinics)
    design = np.column_stack([intercepts, (logits - logits.mean()) / spread])
    standardised = _last_coefficient(risks, design, 0, 0)
    return cast(Figure, tuple(None if number is None else number / spread for number in standardised))


def _observed_expected(risks: Risks) -> Figure:
    observed = risks.mean(risks.outcome)
    expected = risks.mean(risks.risk)
    if expected < 1e-100:
        return _NONE
    ratio = observed / expected
    if risks.clusters is None:
        low, high = wilson(observed, risks.rows)
        return ratio, low / expected, high / expected
    if not observed:
        return ratio, None, None
    influence = (risks.outcome / observed - risks.risk / expected) / len(risks.risk)
    if (half := _robust_half_width(risks, influence)) is None:
        return ratio, None, None
    return ratio, ratio * math.exp(-half), ratio * math.exp(half)


def _robust_half_width(risks: Risks, influence: Floats) -> float | None:
    """Half the 95% interval by the sandwich variance, given what each prediction adds to the estimate's error."""
    assert risks.clusters is not None and risks.cluster_count is not None
    if (count := risks.cluster_count) < 3:
        return None
    by_cluster = np.bincount(risks.clusters, risks.weights * influence)
    variance = np.sum(by_cluster**2) * count / (count - 1)
    return t_quantile(count - 1) * math.sqrt(variance)


def _last_coefficient(risks: Risks, design: Floats, offset: Floats | float, start: float) -> Figure:
    """The last coefficient of a logistic regression, with its interval, by Newton's method.

    scikit-learn's regression takes no offset, and gives no standard error.
    """

    def deviance(coefficients: Floats) -> float:
        linear = design @ coefficients + offset
        return risks.mean(np.logaddexp(0, linear) - risks.outcome * linear)

    coefficients = np.full(design.shape[1], float(start))
    for _ in range(100):
        fitted = special.expit(design @ coefficients + offset)
        information = design.T @ (design * (risks.weights * fitted * (1 - fitted))[:, None])
        if np.linalg.eigvalsh(information)[0] < 1e-8:
            return _NONE
        inverse = np.linalg.inv(information)
        step = inverse @ design.T @ (risks.weights * (risks.outcome - fitted))
        if np.abs(step).max() < 1e-8:
            break
        while deviance(coefficients + step) > deviance(coefficients) * (1 + 1e-12):
            step /= 2
        coefficients += step
    else:
        return _NONE
    value = float(coefficients[-1])
    half = Z * math.sqrt(inverse[-1, -1] * len(design) / risks.rows)
    reach = (
        half if risks.clusters is None else _robust_half_width(risks, design @ inverse[-1] * (risks.outcome - fitted))
    )
    return (value, None, None) if reach is None else (value, value - reach, value + reach)


def smooth_curve(risks: Risks) -> tuple[Floats, Floats] | None:
    """The observed share along the risks, by local linear regression. None where the risks take few values."""
    order = np.argsort(risks.risk, kind="stable")
    if len(order) > _MOST_SMOOTHED:
        order = np.random.default_rng(0).choice(order, _MOST_SMOOTHED, replace=False)
    x = risks.risk[order]
    y = risks.outcome[order].astype(float)
    if not risks.varies or len(np.unique(x)) < _FEWEST_LEVELS or risks.rows < 20:
        return None
    grid = np.linspace(np.quantile(x, 0.01), np.quantile(x, 0.99), 60)
    curve = []
    for point in grid:
        distance = np.abs(x - point)
        reach = max(float(np.quantile(distance, _SPAN)), 0.1) * 1.0001
        root = np.clip(1 - (distance / reach) ** 3, 0, 1) ** 1.5 * np.sqrt(risks.weights[order])
        curve.append(np.linalg.lstsq(np.column_stack([root, root * (x - point)]), root * y)[0][0])
    return grid, np.clip(curve, 0, 1)


def binned_curve(risks: Risks) -> tuple[Floats, Floats]:
    """The mean risk and the observed share in groups of equal size, or at each risk if there are few."""
    levels, which, counts = np.unique(risks.risk, return_inverse=True, return_counts=True)
    totals = np.bincount(which, risks.weights)
    shares = np.bincount(which, risks.weights * risks.outcome) / totals
    # A group that straddled two such risks would stand at one that no row has.
    if risks.varies and len(levels) < _FEWEST_LEVELS:
        return levels, shares
    rows = np.repeat(np.column_stack([levels, shares, totals / counts]), counts, axis=0)
    bins = min(max(int(risks.rows) // _ROWS_A_BIN, 2), 10, len(rows)) if risks.varies else 1
    x, y = np.transpose([np.average(part[:, :2], 0, part[:, 2]) for part in np.array_split(rows, bins)])
    return x, y


def net_benefit(risks: Risks) -> tuple[Floats, Floats]:
    """At each of THRESHOLDS: the net benefit of treating where the risk reaches it, and of treating all."""
    odds = THRESHOLDS / (1 - THRESHOLDS)
    reached = np.searchsorted(THRESHOLDS, risks.risk, side="right")

    def share_treated(in_group: Array) -> Floats:
        """At each threshold, the share of all rows that are in this group and reach it."""
        by_highest_reached = np.bincount(reached, risks.weights * in_group, len(THRESHOLDS) + 1)[1:]
        return np.cumsum(by_highest_reached[::-1])[::-1] / len(reached)

    true = share_treated(risks.outcome)
    false = share_treated(~risks.outcome)
    share = risks.mean(risks.outcome)
    return true - false * odds, share - (1 - share) * odds
