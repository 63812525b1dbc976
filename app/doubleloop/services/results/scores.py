"""Test scores: by split, summed up, and by origin or any other column."""

from collections.abc import Iterator
from statistics import fmean
from typing import TypeVar

import numpy as np

from doubleloop.inference.estimates import estimate
from doubleloop.inference.pooling import Pool
from doubleloop.reports.rows import ONE_CLASS_NOTE, GroupScoreRow, OfMethod, ScoreRow, SummaryRow
from doubleloop.reports.wide import Wide, pivot
from doubleloop.resampling.spec import load
from doubleloop.services.results.grouping import groupings, pools_by_group
from doubleloop.services.results.view import Key, ResultTable, TrackView, View, tested_of
from doubleloop.store.models import OuterCell
from doubleloop.tasks.metrics.base import Score

T = TypeVar("T")


def split_score(view: View, track: TrackView, cell: OuterCell, metric: int) -> Score:
    """One split's test score, for the metric at this position."""
    if cell.scores is None:
        return Score(None, cell.error)
    if view.filters.origins_once:
        return Pool(track.entry.problem, [tested_of(track, cell)]).score(track.entry.metrics[metric], origins_once=True)
    return Score(*cell.scores[metric])


def _of_one_metric(view: View, keyed: Iterator[tuple[Key, T]]) -> Iterator[T]:
    """The one asked for, or else the first. A key ends in its metric's position."""
    return (row for key, row in keyed if view.filters.metric or key[-1] == 0)


def scores(view: View) -> ResultTable:
    """The table of test scores by split."""

    def items(after: Key) -> Iterator[tuple[Key, ScoreRow]]:
        for track in view.tracks(after):
            for cell in view.outer_cells(track, after, outputs=view.filters.origins_once):
                for index, metric in view.metrics(track.entry):
                    score = split_score(view, track, cell, index)
                    row: ScoreRow = {
                        **track.names,
                        "split": cell.split,
                        "metric": metric,
                        "value": score.value,
                        "reason": score.reason,
                        "positive": track.entry.positive,
                        "weight": view.filters.weight,
                    }
                    yield (*track.key, cell.split, index), row

    def wide() -> Wide:
        rows = _of_one_metric(view, items(()))
        return pivot(
            ["split"], ["dataset", "method"], (((r["split"],), (r["dataset"], r["method"]), r["value"]) for r in rows)
        )

    return ResultTable(ScoreRow, items, wide=wide)


def filling(view: View) -> Iterator[tuple[OfMethod, tuple[int, int], list[Score | None]]]:
    """For each track: its inner cells done and in all, and each split's first score if it has one yet."""
    for track in view.tracks():
        found = {c.split: split_score(view, track, c, 0) for c in view.outer_cells(track)}
        inner = next(((stage.done, stage.total) for stage in view.stages(track)[:-1]), (0, 0))
        yield track.names, inner, [found.get(facts.split) for facts in track.entry.facts]


def summary(view: View) -> ResultTable:
    """The table of each method's mean, interval and pooled score."""

    def items(after: Key) -> Iterator[tuple[Key, SummaryRow]]:
        for track in view.tracks(after):
            cells = list(view.outer_cells(track, outputs=True))
            pool = Pool(track.entry.problem, [tested_of(track, cell) for cell in cells if cell.output is not None])
            for index, _ in view.metrics(track.entry):
                yield (*track.key, index), _summary_row(view, track, cells, pool, index)

    def wide() -> Wide:
        rows = _of_one_metric(view, items(()))
        return pivot(["dataset"], ["method"], (((r["dataset"],), (r["method"],), r["mean"]) for r in rows), sort=False)

    return ResultTable(SummaryRow, items, wide=wide)


def _summary_row(view: View, track: TrackView, cells: list[OuterCell], pool: Pool, metric: int) -> SummaryRow:
    entry, planned = track.entry, view.planned_splits(track.entry)
    found = {cell.split: split_score(view, track, cell, metric) for cell in cells}
    values = [score.value for score in found.values() if score.value is not None]
    scored = [facts for facts in entry.facts if facts.split in found and found[facts.split].value is not None]
    result = estimate(values, scored, entry.origin_count, load(entry.outer))
    reasons = [result.reason, next((score.reason for score in found.values() if score.value is None), None)]
    if 0 < len(values) < planned:
        reasons.insert(0, f"Over {len(values)} of {planned} splits.")
    reasons.append(ONE_CLASS_NOTE if entry.has_one_class_tests else None)
    pooled = pool.score_beside(entry.metrics[metric], result.mean, origins_once=view.filters.origins_once)
    low, high = result.interval()
    return {
        **track.names,
        "metric": entry.metrics[metric],
        "mean": result.mean,
        "sd": result.sd,
        "ci_low": low,
        "ci_high": high,
        "splits": len(values),
        "distinct_splits": result.distinct_splits,
        "planned_splits": planned,
        "reason": " ".join(filter(None, reasons)) or None,
        "pooled": pooled.value,
        "pooled_reason": pooled.reason,
        "positive": entry.positive,
        "one_class_tests": entry.has_one_class_tests,
        "weight": view.filters.weight,
    }


def group_scores(view: View, by: str | None) -> ResultTable:
    """Each group's test predictions: pooled, and scored split by split."""
    grouped, once = groupings(view, by), view.filters.origins_once

    def items(after: Key) -> Iterator[tuple[Key, GroupScoreRow]]:
        for track in view.tracks(after):
            if (grouping := grouped.get(track.entry.index)) is None:
                continue
            pool, groups = Pool(track.entry.problem, list(view.tested(track))), grouping.groups
            first = after[2] if len(after) > 2 and after[:2] == track.key else 0
            for code, group in pools_by_group(pool, groups, first):
                for index, metric in view.metrics(track.entry):
                    values = group.split_scores(metric, origins_once=once)
                    mean = fmean(values) if values else None
                    score = group.score_beside(metric, mean, origins_once=once)
                    row: GroupScoreRow = {
                        **track.names,
                        "column": grouping.column,
                        "group": groups.levels[code] if code < len(groups.levels) else None,
                        "metric": metric,
                        "pooled": score.value,
                        "rows": len(np.unique(group.positions)),
                        "predictions": len(group.positions),
                        "reason": score.reason,
                        "positive": track.entry.positive,
                        "weight": view.filters.weight,
                        "mean": mean,
                        "splits": len(values),
                    }
                    yield (*track.key, code, index), row

    def wide() -> Wide:
        rows = _of_one_metric(view, items(()))
        cells = (((r["group"],), (r["dataset"], r["method"]), r["pooled"]) for r in rows)
        return pivot(["group"], ["dataset", "method"], cells, sort=False)

    return ResultTable(GroupScoreRow, items, wide=wide)
