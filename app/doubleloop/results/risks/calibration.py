"""How well predicted risks agree with the outcomes: overall, and in each origin or group."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from doubleloop.experiment.entry import Entry
from doubleloop.inference.calibration import calibration_fields, risks_of, slope_within_clinics
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool
from doubleloop.results.base import ResultTable
from doubleloop.results.grouping import groupings, pools_by_group
from doubleloop.results.options import ClassAndGroupOptions
from doubleloop.results.risks.judged import judged_risks
from doubleloop.results.rows import Key, OfMethod, Rows, resume_at
from doubleloop.results.shown_classes import shown_risks, why_no_risks_here
from doubleloop.results.view import View

FIGURES = {"intercept": "Intercept", "slope": "Slope", "observed_expected": "Observed / expected"}


class CalibrationRow(OfMethod):
    """How well one method's risks agree with the outcomes. `column` and `group` are None for all rows."""

    column: str | None
    group: str | None
    # The calibration intercept. It should be 0, and above that the risks are too low.
    intercept: float | None
    intercept_low: float | None
    intercept_high: float | None
    # The calibration slope. It should be 1, and under that the risks are too extreme.
    slope: float | None
    slope_low: float | None
    slope_high: float | None
    # The observed outcomes over the expected ones. It should be 1.
    observed_expected: float | None
    observed_expected_low: float | None
    observed_expected_high: float | None
    # In the row for all of several clinics: the slope with an intercept for each of them.
    slope_within: float | None
    slope_within_low: float | None
    slope_within_high: float | None
    # The share that had the outcome.
    observed: float | None
    # The mean risk.
    expected: float | None
    # The risks' mean squared error.
    brier: float | None
    # That of giving every row the observed share.
    null_brier: float | None
    # The rows that were tested.
    rows: int
    # The class, or the event, that the risks are of.
    positive: str
    reason: str | None


def _calibration(view: View, options: ClassAndGroupOptions) -> Rows:
    shown = shown_risks(view, options.label)
    if options.by:
        grouped = groupings(view, options.by)
    elif any(has_large_origins(entry.problem) for entry in view.entries):
        grouped = {
            entry: origins for entry, origins in groupings(view, None).items() if has_large_origins(entry.problem)
        }
    else:
        grouped = {}

    def keyed(after: Key) -> Iterator[tuple[Key, Any]]:
        for track, pool, code in judged_risks(view, shown, after):
            key = (*track.key, code)
            figures = partial(calibration_fields, code=code, why_no_interval=track.entry.resampling.why_no_interval)
            within = _within_clinics(track.entry, pool, code)
            yield (*key, 0), {**track.names, "column": None, "group": None, **figures(pool), **within}
            grouping = grouped.get(track.entry)
            if grouping is None or not risks_of(pool, code):
                continue
            for index, group in pools_by_group(pool, grouping.groups, resume_at(after, key) - 1):
                names = {**track.names, "column": grouping.column, "group": grouping.name_of(index)}
                yield (*key, index + 1), names | figures(group) | dict.fromkeys(within)

    return Rows(CalibrationRow, keyed)


def _within_clinics(entry: Entry, pool: Pool, code: int) -> dict[str, float | None]:
    has_several = has_large_origins(entry.problem) and (entry.origin_count or 0) > 1
    slope, low, high = slope_within_clinics(pool, code) if has_several else (None, None, None)
    if entry.resampling.why_no_interval:
        low = high = None
    return {"slope_within": slope, "slope_within_low": low, "slope_within_high": high}


CALIBRATION = ResultTable(
    id="calibration",
    title="Calibration",
    description=(
        "The calibration intercept, slope and observed/expected ratio with 95% intervals: overall, and by origin."
    ),
    row_types=(CalibrationRow,),
    options=ClassAndGroupOptions,
    suits_cohorts=True,
    why_not=why_no_risks_here,
    build=_calibration,
)
