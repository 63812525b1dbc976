"""Sensitivity, specificity, PPV and NPV, where a risk of some threshold or more counts as positive."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from doubleloop.inference.calibration import Risks, why_no_risks
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import ResultTable
from doubleloop.results.options import ClassOptions
from doubleloop.results.risks.judged import judged_risks, why_no_risks_of_classes
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.shown_classes import shown_classes
from doubleloop.results.view import View
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.outputs import Output

# Each rate as a metric, and the class that it is taken of: 1 for the positive one.
_RATES = {"sensitivity": ("recall", 1), "specificity": ("recall", 0), "ppv": ("precision", 1), "npv": ("precision", 0)}


class OperatingPointRow(OfMethod):
    """One method's rates of right answers, where a risk of `threshold` or more counts as positive."""

    threshold: float
    sensitivity: float | None
    sensitivity_low: float | None
    sensitivity_high: float | None
    specificity: float | None
    specificity_low: float | None
    specificity_high: float | None
    ppv: float | None
    ppv_low: float | None
    ppv_high: float | None
    npv: float | None
    npv_low: float | None
    npv_high: float | None
    positive: str
    reason: str | None


class ThresholdOptions(ClassOptions):
    """The options of the rates at a threshold."""

    threshold: float = Field(ge=0, le=1, title="Threshold", description="A risk of this or more counts as positive.")


def _operating_point(view: View, options: ThresholdOptions) -> Rows:
    shown = shown_classes(view, options.label)

    def keyed(after: Key) -> Iterator[tuple[Key, Any]]:
        for track, pool, code in judged_risks(view, shown, after):
            withheld = track.entry.resampling.why_no_interval
            row: dict[str, Any] = {**track.names, "threshold": options.threshold}
            reasons = []
            for name, (metric, side) in _RATES.items():
                rate = _rate(pool, code, options.threshold, metric, side)
                row[name] = rate.value
                row[f"{name}_low"] = None if withheld else rate.low
                row[f"{name}_high"] = None if withheld else rate.high
                reasons.append(rate.reason)
            row["positive"] = pool.problem.classes[code]
            row["reason"] = sentences(*dict.fromkeys([*reasons, withheld]))
            yield (*track.key, code), row

    return Rows(OperatingPointRow, keyed)


def _rate(pool: Pool, code: int, threshold: float, metric: str, side: int) -> RowEstimate:
    """The recall or precision of one side, as if the model had predicted by this threshold."""
    risks = Risks.of(pool, code)
    if risks is None:
        return RowEstimate(None, reason=why_no_risks(pool))
    predicted = (risks.risk >= threshold).astype(int)
    in_denominator = (predicted if metric == "precision" else risks.outcome) == side
    if not in_denominator.any():
        verb = "is predicted" if metric == "precision" else "is"
        return RowEstimate(None, reason=f"No row {verb} {'positive' if side else 'negative'}.")
    y = np.zeros(len(pool.problem.y), int)
    y[pool.positions] = risks.outcome
    problem = replace(pool.problem, task=CLASSIFICATION, y=y, classes=["other", "positive"], positive=side)
    decided = Pool(problem, [Tested(0, pool.positions, Output(predicted), np.zeros(2))])
    value = risks.mean((predicted == risks.outcome) & in_denominator) / risks.mean(in_denominator)
    return row_estimate(decided, metric, value, by_origin=resamples_origins(pool))


OPERATING_POINT = ResultTable(
    id="operating-point",
    title="Sensitivity, specificity, PPV and NPV",
    description="Sensitivity, specificity, PPV and NPV at a threshold on the risk, with 95% intervals.",
    row_types=(OperatingPointRow,),
    options=ThresholdOptions,
    usual_options={"threshold": 0.5},
    suits_cohorts=True,
    why_not=why_no_risks_of_classes,
    build=_operating_point,
)
