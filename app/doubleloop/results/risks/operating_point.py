"""Sensitivity, specificity, PPV and NPV, where a risk of some threshold or more counts as positive."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from doubleloop.errors import Invalid
from doubleloop.inference.rates import rates
from doubleloop.methods.thresholds import threshold_of
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import ResultTable
from doubleloop.results.options import ClassOptions
from doubleloop.results.risks.judged import judged_risks
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.shown_classes import shown_risks, why_no_risks_here
from doubleloop.results.view import TrackView, View


class OperatingPointRow(OfMethod):
    """One method's rates of right answers, where a risk of `threshold` or more counts as positive."""

    # The risk from which a row counts as positive. It is empty where each fit decided by its own.
    threshold: float | None
    # The share of the cases that are called positive.
    sensitivity: float | None
    sensitivity_low: float | None
    sensitivity_high: float | None
    # The share of the others that are called negative.
    specificity: float | None
    specificity_low: float | None
    specificity_high: float | None
    # The share of those called positive that are cases.
    ppv: float | None
    ppv_low: float | None
    ppv_high: float | None
    # The share of those called negative that are not.
    npv: float | None
    npv_low: float | None
    npv_high: float | None
    # The class, or the event, that the risks are of.
    positive: str
    reason: str | None


class ThresholdOptions(ClassOptions):
    """The options of the rates at a threshold."""

    threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        title="Threshold",
        description="A risk of this or more counts as positive. Default: each method's own threshold, if any.",
    )


def has_own_threshold(track: TrackView) -> bool:
    """Whether the track's method decides by a threshold that each of its fits sets."""
    return threshold_of(track.spec, track.entry.methods) is not None


def _operating_point(view: View, options: ThresholdOptions) -> Rows:
    shown = shown_risks(view, options.label)
    if options.threshold is None and not any(map(has_own_threshold, view.tracks())):
        raise Invalid.at("threshold", "No method here has a threshold. Give the risk to act at, as in ?threshold=0.3.")

    def keyed(after: Key) -> Iterator[tuple[Key, Any]]:
        for track, pool, code in judged_risks(view, shown, after):
            if options.threshold is None and not has_own_threshold(track):
                continue
            withheld = track.entry.resampling.why_no_interval
            row: dict[str, Any] = {**track.names, "threshold": options.threshold}
            reasons = []
            for name, rate in rates(pool, code, options.threshold).items():
                row[name] = rate.value
                row[f"{name}_low"] = None if withheld else rate.low
                row[f"{name}_high"] = None if withheld else rate.high
                reasons.append(rate.reason)
            row["positive"] = pool.problem.risk_names[code]
            row["reason"] = sentences(*dict.fromkeys([*reasons, withheld]))
            yield (*track.key, code), row

    return Rows(OperatingPointRow, keyed)


OPERATING_POINT = ResultTable(
    id="operating-point",
    title="Sensitivity, specificity, PPV and NPV",
    description="Sensitivity, specificity, PPV and NPV at a threshold on the risk, with 95% intervals.",
    row_types=(OperatingPointRow,),
    options=ThresholdOptions,
    usual_options={"threshold": 0.5},
    suits_cohorts=True,
    why_not=why_no_risks_here,
    build=_operating_point,
)
