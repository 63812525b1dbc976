"""Test scores in each origin, or for each value of any other column."""

from collections.abc import Iterator, Mapping
from functools import partial
from statistics import fmean

from doubleloop.experiment.entry import Entry
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import IntervalMethod, RowEstimate, resamples_origins, row_estimate
from doubleloop.rendering.wide import Wide, pivot
from doubleloop.results.base import OF_SCORES, ResultTable
from doubleloop.results.grouping import Grouping, groupings, pools_by_group
from doubleloop.results.options import GroupOptions
from doubleloop.results.rows import Key, OfMethod, Rows, Weight, resume_at
from doubleloop.results.view import TrackView, View


class GroupScoreRow(OfMethod):
    """One metric on the test rows that share a value of a column."""

    column: str
    group: str | None
    metric: str
    # The score of all the group's test predictions together.
    pooled: float | None
    # The group's rows that were tested.
    rows: int
    # Their predictions, which are more if several splits test a row.
    predictions: int
    reason: str | None
    positive: str | None
    weight: Weight
    # The mean of the group's scores split by split.
    mean: float | None
    # The splits on which the group has a score of its own.
    splits: int
    # The standard error of `pooled`, from the group's rows.
    se: float | None
    ci_low: float | None
    ci_high: float | None
    ci_method: IntervalMethod | None
    # Why there is no interval, or a doubt about it.
    ci_reason: str | None
    # The tested rows that have the positive class.
    positives: int | None


def group_scores(view: View, options: GroupOptions, *, with_intervals: bool = True) -> Rows:
    """Each group's test predictions: pooled with an interval from its rows, and scored split by split."""
    grouped = groupings(view, options.by)

    def wide() -> Wide:
        rows = (row for _, row in _keyed(view.narrowed_to_one_metric(), grouped, (), with_intervals=False))
        cells = (((row["group"],), (row["dataset"], row["method"]), row["pooled"]) for row in rows)
        return pivot(["group"], ["dataset", "method"], cells, sort=False)

    return Rows(GroupScoreRow, partial(_keyed, view, grouped, with_intervals=with_intervals), wide=wide)


def _keyed(
    view: View, grouped: Mapping[Entry, Grouping], after: Key, *, with_intervals: bool
) -> Iterator[tuple[Key, GroupScoreRow]]:
    for track in view.tracks(after):
        grouping = grouped.get(track.entry)
        if grouping is None:
            continue
        withheld = why_no_intervals(track.entry, grouping)
        for code, group in pools_by_group(view.pool(track), grouping.groups, resume_at(after, track.key)):
            for index, metric in enumerate(view.metrics(track.entry)):
                row = _row(view, track, grouping, code, group, metric)
                if with_intervals and row["pooled"] is not None:
                    _add_interval(row, view, group, withheld)
                yield (*track.key, code, index), row


def why_no_intervals(entry: Entry, grouping: Grouping) -> str | None:
    """Why no group of this grouping gets an interval, if none does."""
    cause = entry.problem.remembered(why_dependent) if grouping.column == entry.spec.origin else None
    if cause:
        return f"One origin gives no interval, because {cause}."
    return entry.resampling.why_no_interval


def group_estimate(view: View, group: Pool, metric: str, value: float | None) -> RowEstimate:
    """The interval of one group's pooled score."""
    by_origin = resamples_origins(group)
    return row_estimate(group, metric, value, by_origin=by_origin, origins_once=view.filters.origins_once)


def _add_interval(row: GroupScoreRow, view: View, group: Pool, withheld: str | None) -> None:
    if withheld:
        row["ci_reason"] = withheld
        return
    estimate = group_estimate(view, group, row["metric"], row["pooled"])
    row["se"] = estimate.standard_error
    row["ci_low"] = estimate.low
    row["ci_high"] = estimate.high
    row["ci_method"] = estimate.method
    row["ci_reason"] = estimate.reason


def _row(view: View, track: TrackView, grouping: Grouping, code: int, group: Pool, metric: str) -> GroupScoreRow:
    origins_once = view.filters.origins_once
    problem = group.problem
    rows = group.rows
    values = group.split_scores(metric, origins_once=origins_once)
    mean = fmean(values) if values else None
    score = group.score_beside(metric, mean, origins_once=origins_once)
    return {
        **track.names,
        "column": grouping.column,
        "group": grouping.name_of(code),
        "metric": metric,
        "pooled": score.value,
        "rows": len(rows),
        "predictions": len(group.positions),
        "reason": score.reason,
        "positive": track.entry.positive,
        "weight": view.filters.weight,
        "mean": mean,
        "splits": len(values),
        "se": None,
        "ci_low": None,
        "ci_high": None,
        "ci_method": None,
        "ci_reason": None,
        "positives": None if problem.positive is None else int(problem.class_counts(rows)[problem.positive]),
    }


GROUP_SCORES = ResultTable(
    id="group-scores",
    title="Scores by origin or group",
    description="Scores for each origin, or for each value of another column: pooled, and as a mean over the splits.",
    row_types=(GroupScoreRow,),
    options=GroupOptions,
    heeds=OF_SCORES,
    has_wide_layout=True,
    suits_cohorts=True,
    build=group_scores,
)
