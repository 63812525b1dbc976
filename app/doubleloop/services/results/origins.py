"""Test scores by origin or by any other column, and their meta-analysis."""

from collections.abc import Iterator
from statistics import fmean

from doubleloop.inference.independence import why_dependent
from doubleloop.inference.meta_analysis import pooled
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import RowEstimate, resamples_origins, row_estimate
from doubleloop.inference.scales import NO_ENDS, Scale
from doubleloop.reports.rows import GroupScoreRow, HeterogeneityRow
from doubleloop.reports.wide import Wide, pivot
from doubleloop.resampling.spec import load
from doubleloop.services.results.grouping import Grouping, groupings, pools_by_group
from doubleloop.services.results.scores import of_one_metric
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View

# The score of a smaller group is far from normal on any scale, and would pull the mean towards the middle.
_FEWEST_ROWS = 10


def group_scores(view: View, by: str | None, *, intervals: bool = True) -> ResultTable:
    """Each group's test predictions: pooled with an interval from its rows, and scored split by split."""
    grouped = groupings(view, by)

    def items(after: Key, intervals: bool = intervals) -> Iterator[tuple[Key, GroupScoreRow]]:
        for track in view.tracks(after):
            if (grouping := grouped.get(track.entry.index)) is None:
                continue
            first = after[2] if len(after) > 2 and after[:2] == track.key else 0
            withheld = _why_no_intervals(track, by)
            for code, group in pools_by_group(view.pool(track), grouping.groups, first):
                for index, metric in view.metrics(track.entry):
                    row = _group_row(view, track, grouping, code, group, metric)
                    if intervals and row["pooled"] is not None:
                        found = (
                            RowEstimate(None, reason=withheld)
                            if withheld
                            else _estimate(view, group, metric, row["pooled"])
                        )
                        row |= {"se": found.standard_error, "ci_low": found.low, "ci_high": found.high}
                        row |= {"ci_method": found.method, "ci_reason": found.reason}
                    yield (*track.key, code, index), row

    def wide() -> Wide:
        rows = of_one_metric(view, items((), intervals=False))
        cells = (((r["group"],), (r["dataset"], r["method"]), r["pooled"]) for r in rows)
        return pivot(["group"], ["dataset", "method"], cells, sort=False)

    return ResultTable(GroupScoreRow, items, wide=wide)


def heterogeneity(view: View, by: str | None) -> ResultTable:
    """For each method and metric: the random-effects mean of the groups' scores, and the range for a new group."""
    grouped = groupings(view, by)

    def items(after: Key) -> Iterator[tuple[Key, HeterogeneityRow]]:
        for track in view.tracks(after):
            if grouping := grouped.get(track.entry.index):
                withheld = _why_no_intervals(track, by)
                groups = [] if withheld else [pool for _, pool in pools_by_group(view.pool(track), grouping.groups)]
                for index, metric in view.metrics(track.entry):
                    yield (*track.key, index), _heterogeneity_row(view, track, grouping, groups, metric, withheld)

    return ResultTable(HeterogeneityRow, items)


def _why_no_intervals(track: TrackView, by: str | None) -> str | None:
    if by in (None, track.entry.spec.origin) and (cause := track.entry.problem.remembered(why_dependent)):
        return f"One origin gives no interval, because {cause}."
    return load(track.entry.outer).why_no_interval


def _estimate(view: View, group: Pool, metric: str, value: float | None) -> RowEstimate:
    by_origin = resamples_origins(group)
    return row_estimate(group, metric, value, by_origin=by_origin, origins_once=view.filters.origins_once)


def _group_row(view: View, track: TrackView, grouping: Grouping, code: int, group: Pool, metric: str) -> GroupScoreRow:
    once = view.filters.origins_once
    problem = group.problem
    rows = group.rows
    values = group.split_scores(metric, origins_once=once)
    mean = fmean(values) if values else None
    score = group.score_beside(metric, mean, origins_once=once)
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


def _heterogeneity_row(
    view: View, track: TrackView, grouping: Grouping, groups: list[Pool], metric: str, withheld: str | None
) -> HeterogeneityRow:
    problem = track.entry.problem
    once = view.filters.origins_once
    scale = Scale(*problem.task.metrics[metric].range_for(problem))
    large = [group for group in groups if len(group.rows) >= _FEWEST_ROWS]
    estimates = [_estimate(view, group, metric, group.score(metric, origins_once=once).value) for group in large]
    found, notes = pooled(estimates, scale)
    used = sum(each.low is not None for each in estimates)
    left_out = {f"under {_FEWEST_ROWS} rows": len(groups) - len(large), "no interval": len(large) - used}
    reasons = [f"{n} of {len(groups)} groups have {what}, and are left out." for what, n in left_out.items() if n]
    reasons += [withheld] if withheld else notes
    (low, high), (least, most) = (found.interval, found.prediction) if found else (NO_ENDS, NO_ENDS)
    return {
        **track.names,
        "metric": metric,
        "column": grouping.column,
        "groups": used,
        "estimate": found.estimate if found else None,
        "ci_low": low,
        "ci_high": high,
        "prediction_low": least,
        "prediction_high": most,
        "tau2": found.tau2 if found else None,
        "i2": found.i2 if found else None,
        "reason": " ".join(reasons) or None,
        "positive": track.entry.positive,
        "weight": view.filters.weight,
    }
