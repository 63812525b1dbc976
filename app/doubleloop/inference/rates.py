"""Sensitivity, specificity, PPV and NPV with their intervals: at a risk, or at each fit's own threshold."""

from dataclasses import replace

import numpy as np

from doubleloop.arrays import Bools
from doubleloop.inference.calibration import risks_of, why_no_risks
from doubleloop.inference.censored_risks import CensoredRisks
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.outputs import Output

# Each rate as a metric, and the class that it is taken of: 1 for the positive one.
_RATES = {"sensitivity": ("recall", 1), "specificity": ("recall", 0), "ppv": ("precision", 1), "npv": ("precision", 0)}
RATE_TITLES = {"sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV", "npv": "NPV"}


def rates(pool: Pool, code: int, threshold: float | None) -> dict[str, RowEstimate]:
    """Each rate for the class with this code. Without a `threshold`, the predicted classes are judged as they are."""
    risks = None if threshold is None else risks_of(pool, code, by_origin=bool(pool.parts) and resamples_origins(pool))
    if isinstance(risks, CensoredRisks) and threshold is not None:
        return risks.rates(threshold)
    if threshold is None and pool.parts:
        flagged = pool.output.predicted == code
    elif threshold is not None and risks:
        flagged = risks.risk >= threshold
    else:
        return dict.fromkeys(_RATES, RowEstimate(None, reason=why_no_risks(pool)))
    return {name: _rate(pool, code, flagged, metric, side) for name, (metric, side) in _RATES.items()}


def _rate(pool: Pool, code: int, flagged: Bools, metric: str, side: int) -> RowEstimate:
    """The recall or precision of one side, as if the flagged rows had been predicted positive."""
    is_case = pool.problem.cases(code, pool.positions)
    in_denominator = (flagged if metric == "precision" else is_case) == side
    if not in_denominator.any():
        verb = "is predicted" if metric == "precision" else "is"
        return RowEstimate(None, reason=f"No row {verb} {'positive' if side else 'negative'}.")
    y = np.zeros(len(pool.problem.y), int)
    y[pool.positions] = is_case
    problem = replace(pool.problem, task=CLASSIFICATION, y=y, classes=["other", "positive"], positive=side)
    decided = Pool(problem, [Tested(0, pool.positions, Output(flagged.astype(int)), np.zeros(2))])
    is_right = (flagged == is_case)[in_denominator]
    value = float(np.average(is_right, weights=problem.weights_at(pool.positions[in_denominator])))
    return row_estimate(decided, metric, value, by_origin=resamples_origins(pool))
