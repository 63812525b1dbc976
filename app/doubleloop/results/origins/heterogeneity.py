"""The meta-analysis of the origins' scores, and the prediction interval for a new origin."""

from collections.abc import Iterator

from doubleloop.inference import meta_analysis
from doubleloop.inference.pooling import Pool
from doubleloop.inference.scales import NO_ENDS, Scale
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import OF_SCORES, ResultTable
from doubleloop.results.grouping import Grouping, groupings, pools_by_group
from doubleloop.results.options import GroupOptions
from doubleloop.results.origins.group_scores import group_estimate, why_no_intervals
from doubleloop.results.rows import Key, OfMethod, Rows, Weight
from doubleloop.results.view import TrackView, View

# The score of a smaller group is far from normal on any scale, and would pull the mean towards the middle.
_FEWEST_ROWS = 10


class HeterogeneityRow(OfMethod):
    """The random-effects mean of one metric over the origins, and the prediction interval for a new origin."""

    metric: str
    column: str
    # How many groups have a score that could be used.
    groups: int
    # The random-effects mean of their scores.
    estimate: float | None
    ci_low: float | None
    ci_high: float | None
    # The lower end of the 95% prediction interval for a new group.
    prediction_low: float | None
    # The upper end.
    prediction_high: float | None
    # The variance between the groups, on the scale of the analysis: for AUC, the logit.
    tau2: float | None
    # The share of the variation that lies between the groups, beyond chance.
    i2: float | None
    reason: str | None
    positive: str | None
    weight: Weight


def _heterogeneity(view: View, options: GroupOptions) -> Rows:
    grouped = groupings(view, options.by)

    def keyed(after: Key) -> Iterator[tuple[Key, HeterogeneityRow]]:
        for track in view.tracks(after):
            if grouping := grouped.get(track.entry):
                withheld = why_no_intervals(track.entry, grouping)
                groups = [] if withheld else [pool for _, pool in pools_by_group(view.pool(track), grouping.groups)]
                for index, metric in enumerate(view.metrics(track.entry)):
                    yield (*track.key, index), _row(view, track, grouping, groups, metric, withheld)

    return Rows(HeterogeneityRow, keyed)


def _row(
    view: View, track: TrackView, grouping: Grouping, groups: list[Pool], metric: str, withheld: str | None
) -> HeterogeneityRow:
    problem = track.entry.problem
    large = [group for group in groups if len(group.rows) >= _FEWEST_ROWS]
    estimates = []
    for group in large:
        score = group.score(metric, origins_once=view.filters.origins_once)
        estimates.append(group_estimate(view, group, metric, score.value))
    analysis, notes = meta_analysis.pooled(estimates, Scale(*problem.task.metrics[metric].range_for(problem)))

    used = sum(estimate.low is not None for estimate in estimates)
    unused = {f"under {_FEWEST_ROWS} rows": len(groups) - len(large), "no interval": len(large) - used}
    reasons = [
        f"{count} of {len(groups)} groups have {what}, and are left out." for what, count in unused.items() if count
    ]
    reasons += [withheld] if withheld else notes
    low, high = analysis.interval if analysis else NO_ENDS
    prediction_low, prediction_high = analysis.prediction if analysis else NO_ENDS
    return {
        **track.names,
        "metric": metric,
        "column": grouping.column,
        "groups": used,
        "estimate": analysis.estimate if analysis else None,
        "ci_low": low,
        "ci_high": high,
        "prediction_low": prediction_low,
        "prediction_high": prediction_high,
        "tau2": analysis.tau2 if analysis else None,
        "i2": analysis.i2 if analysis else None,
        "reason": sentences(*reasons),
        "positive": track.entry.positive,
        "weight": view.filters.weight,
    }


HETEROGENEITY = ResultTable(
    id="heterogeneity",
    title="Meta-analysis of the origins",
    description=(
        "The origins' scores pooled by random-effects meta-analysis, with the prediction interval for a new origin."
    ),
    row_types=(HeterogeneityRow,),
    options=GroupOptions,
    heeds=OF_SCORES,
    suits_cohorts=True,
    build=_heterogeneity,
)
