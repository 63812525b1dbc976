"""Whether predicted risks are right: the calibration intercept, slope and ratio, and the Brier score."""

import math
from typing import Any, cast

import numpy as np
from scipy import optimize, special

from doubleloop.arrays import Floats, Ints
from doubleloop.inference.censored_risks import CensoredRisks
from doubleloop.inference.incidence import has_event_by
from doubleloop.inference.pooling import Pool
from doubleloop.inference.risks import NO_FIGURE, Calibration, Figure, Risks
from doubleloop.inference.row_estimates import MAY_NOT_COVER, resamples_origins
from doubleloop.inference.scales import Z, t_quantile, wilson

# Stands in for a risk of exactly 0 or 1, which has no logit.
_CERTAIN = 0.001
_ROUNDING = 1e-10
_FEW_OF_A_CLASS = 10
_FEW_ORIGINS = 30
_MOST_IN_A_DESIGN = 20_000_000


def risks_of(pool: Pool, code: int, *, by_origin: bool = False) -> Risks | None:
    """The pool's risks of the class with this code, or of the event by the horizon; or None if it has none."""
    problem = pool.problem
    by_part = [problem.task.risks_in(part.output) for part in pool.parts]
    of_fits = [risks[:, code].astype(float) for risks in by_part if risks is not None]
    if not of_fits or len(of_fits) < len(by_part):
        return None
    # A sum of probabilities can pass 1 by rounding, and then has no logit.
    risk = np.clip(np.concatenate(of_fits), 0, 1)
    positions = pool.positions
    weights = problem.weights_at(positions)
    clusters = None if weights is None else positions
    if by_origin and problem.groups is not None:
        clusters = problem.groups[positions]
    varies = any(np.ptp(of_fit) > 0 for of_fit in [each for each in of_fits if len(each) > 1] or [risk])
    if problem.horizon is None:
        return Risks(risk, problem.cases(code, positions), positions, clusters, varies, weights)
    y = problem.y[positions]
    outcome = has_event_by(problem.horizon, y)
    return CensoredRisks(risk, outcome, positions, clusters, varies, weights, y=y, horizon=problem.horizon)


def calibration(risks: Risks, clinics: Ints | None = None) -> Calibration:
    """The slope from a logistic regression on the risks' logits, and the intercept with those as an offset.

    With each prediction's clinic, the slope's regression has an intercept for each.
    """
    if isinstance(risks, CensoredRisks):
        return risks.calibration()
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
    slope = _slope(risks, logits, clinics) if varies else NO_FIGURE
    reasons = []
    if certain.any():
        reasons.append(
            f"Risks of exactly 0 or 1 ({certain.mean():.1%}) were taken as {special.expit(-bound):.2g} from that end."
        )
    if intercept == NO_FIGURE:
        reasons.append("The risks are too near 0 and 1 to fit an intercept.")
    if slope == NO_FIGURE:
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
    risks = risks_of(pool, code, by_origin=bool(pool.parts) and resamples_origins(pool))
    figures = calibration(risks) if risks else Calibration(reason=why_no_risks(pool))
    fields: dict[str, Any] = {}
    for name in ("intercept", "slope", "observed_expected"):
        fields[name], low, high = getattr(figures, name)
        fields[f"{name}_low"], fields[f"{name}_high"] = (None, None) if why_no_interval else (low, high)
    fields |= dict.fromkeys(("observed", "expected", "brier", "null_brier"))
    if risks and not risks.why_unknown:
        observed = risks.observed()
        fields |= {"observed": observed, "expected": risks.mean(risks.risk)}
        fields |= {"brier": risks.brier(), "null_brier": observed * (1 - observed)}
    return fields | {
        "rows": len(np.unique(pool.positions)) if pool.parts else 0,
        "positive": pool.problem.risk_names[code],
        "reason": " ".join(filter(None, (figures.reason, why_no_interval))) or None,
    }


def slope_within_clinics(pool: Pool, code: int) -> Figure:
    """The slope with an intercept for each clinic, without which differing prevalence passes for a bad slope."""
    groups = pool.problem.groups
    if groups is None or not pool.parts or not pool.problem.classes:
        return NO_FIGURE
    _, clinic, sizes = np.unique(groups[pool.positions], return_inverse=True, return_counts=True)
    cases = np.bincount(clinic, pool.problem.cases(code, pool.positions))
    # A clinic with one outcome says nothing of a slope, and its intercept would be infinite.
    kept = np.flatnonzero(((cases > 0) & (cases < sizes))[clinic])
    risks = risks_of(pool.within(kept), code) if len(sizes) * len(kept) <= _MOST_IN_A_DESIGN else None
    return calibration(risks, clinic[kept]).slope if risks else NO_FIGURE


def why_no_risks(pool: Pool) -> str:
    """The reason that `risks_of` gives None for this pool."""
    return pool.problem.task.why_no_risks(pool.output) if pool.parts else "No split has predictions."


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
        return NO_FIGURE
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
            return NO_FIGURE
        inverse = np.linalg.inv(information)
        step = inverse @ design.T @ (risks.weights * (risks.outcome - fitted))
        if np.abs(step).max() < 1e-8:
            break
        while deviance(coefficients + step) > deviance(coefficients) * (1 + 1e-12):
            step /= 2
        coefficients += step
    else:
        return NO_FIGURE
    value = float(coefficients[-1])
    half = Z * math.sqrt(inverse[-1, -1] * len(design) / risks.rows)
    reach = (
        half if risks.clusters is None else _robust_half_width(risks, design @ inverse[-1] * (risks.outcome - fitted))
    )
    return (value, None, None) if reach is None else (value, value - reach, value + reach)
