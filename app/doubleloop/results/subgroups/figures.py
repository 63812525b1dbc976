"""What is measured in one subgroup: its metrics, its calibration, and its rates at a threshold."""

from dataclasses import replace

from doubleloop.inference.calibration import calibration_fields, risks_of
from doubleloop.inference.pooling import Pool
from doubleloop.inference.rates import RATE_TITLES, rates
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.rendering.typeset import capitalised, sentences
from doubleloop.results.risks.operating_point import has_own_threshold
from doubleloop.results.view import TrackView, View
from doubleloop.tasks.metrics.titles import metric_title

# The name of each among the metrics, and in a row of /calibration.
OF_CALIBRATION = {
    "calibration_intercept": "intercept",
    "calibration_slope": "slope",
    "observed_expected": "observed_expected",
}
_TITLES = {
    **RATE_TITLES,
    "observed_expected": "Observed / expected",
    "observed_risk": "Observed risk by the horizon",
    "brier_at_horizon": "Brier score at the horizon",
    "null_brier": "Brier score of the null model",
}
# With fewer rows, or fewer of either outcome, an interval is too wide to show any but a gross gap.
SMALL = 30


def title_of(metric: str) -> str:
    """What a table or a plot calls a metric, a rate or a figure of calibration."""
    return _TITLES.get(metric) or capitalised(metric_title(metric))


def title_in_a_sentence(metric: str) -> str:
    """The same within a sentence."""
    titles = {"observed_expected": "ratio of observed to expected cases", "ppv": "PPV", "npv": "NPV"}
    return titles.get(metric) or metric_title(metric)


def figures_of(
    view: View, track: TrackView, group: Pool, code: int | None, threshold: float | None
) -> dict[str, RowEstimate]:
    """The group's figures that the view asks for. `code` is the class whose risks are judged, if there is one."""
    metrics = view.metrics(track.entry)
    is_filtered = view.filters.metric is not None
    if not is_filtered and group.problem.is_binary and group.output.ranking is not None:
        metrics = list(dict.fromkeys(["roc_auc", *metrics]))
    figures = {metric: _score(group, metric) for metric in metrics}
    if code is not None and risks_of(group, code):
        fields = calibration_fields(group, code)
        for metric, name in OF_CALIBRATION.items():
            ends = {"low": fields[f"{name}_low"], "high": fields[f"{name}_high"]}
            figures[metric] = RowEstimate(fields[name], **ends, reason=fields["reason"])
    if code is not None and (threshold is not None or has_own_threshold(track)):
        figures |= rates(group, code, threshold)
    return {metric: figures[metric] for metric in metrics} if is_filtered else figures


def _score(group: Pool, metric: str) -> RowEstimate:
    score = group.score(metric)
    estimate = row_estimate(group, metric, score.value, by_origin=resamples_origins(group))
    return replace(estimate, reason=sentences(score.reason, estimate.reason))


def why_small(group: Pool) -> str | None:
    """The sentence that a group is small, if it is."""
    rows = group.problem.subset(group.rows)
    unit = "origins" if resamples_origins(group) else "rows"
    if unit == "rows":
        rows = replace(rows, origins=None)
    if rows.independent_count() < SMALL:
        return f"This group is small: {rows.independent_count()} {unit}."
    if rows.is_binary and rows.independent_class_counts().min() < SMALL:
        return f"This group is small: {rows.independent_class_counts().min()} {unit} have its rarer outcome."
    if rows.event_count is not None and rows.event_count < SMALL:
        return f"This group is small: {rows.event_count} events."
    return None
