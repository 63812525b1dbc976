"""Test scores: by split, and summed up."""

import math
from collections.abc import Iterator
from typing import TypeVar

from doubleloop.inference.estimates import Estimate, estimate
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import IntervalMethod, RowEstimate, resamples_origins, row_estimate, scale_of
from doubleloop.reports.rows import FROM_ROWS_NOTE, ONE_CLASS_NOTE, OfMethod, ScoreRow, SummaryRow
from doubleloop.reports.wide import Wide, pivot
from doubleloop.resampling.spec import load
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View, tested_of
from doubleloop.store.models import OuterCell
from doubleloop.tasks.metrics.base import Score

T = TypeVar("T")
_OF_THESE_ORIGINS = "It holds for the tested origins, and not for new ones."


def split_score(view: View, track: TrackView, cell: OuterCell, metric: int) -> Score:
    """One split's test score, for the metric at this position."""
    if cell.scores is None:
        return Score(None, cell.error)
    if view.filters.origins_once:
        return Pool(track.entry.problem, [tested_of(track, cell)]).score(track.entry.metrics[metric], origins_once=True)
    return Score(*cell.scores[metric])


def of_one_metric(view: View, keyed: Iterator[tuple[Key, T]]) -> Iterator[T]:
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
        rows = of_one_metric(view, items(()))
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
        rows = of_one_metric(view, items(()))
        return pivot(["dataset"], ["method"], (((r["dataset"],), (r["method"],), r["mean"]) for r in rows), sort=False)

    return ResultTable(SummaryRow, items, wide=wide)


def _summary_row(view: View, track: TrackView, cells: list[OuterCell], pool: Pool, metric: int) -> SummaryRow:
    entry = track.entry
    planned = view.planned_splits(track.entry)
    name = track.entry.metrics[metric]
    found = {cell.split: split_score(view, track, cell, metric) for cell in cells}
    values = [score.value for score in found.values() if score.value is not None]
    scored = [facts for facts in entry.facts if facts.split in found and found[facts.split].value is not None]
    result = estimate(values, scored, entry.origin_count, load(entry.outer))
    reasons = [result.reason, next((score.reason for score in found.values() if score.value is None), None)]
    reasons.append(ONE_CLASS_NOTE if entry.has_one_class_tests else None)
    pooled = pool.score_beside(name, result.mean, origins_once=view.filters.origins_once)
    of_pool = _pooled_estimate(view, entry, pool, name, result, pooled.value)
    method: IntervalMethod | None = "corrected_t"
    low, high = result.interval(scale_of(pool, name))
    if of_pool.low is not None and (result.mean is None or math.isclose(result.mean, of_pool.value or 0)):
        low = of_pool.low
        high = of_pool.high
        method = of_pool.method
        reasons[0] = FROM_ROWS_NOTE
        reasons += [_OF_THESE_ORIGINS] * (has_large_origins(entry.problem) and not resamples_origins(pool))
    reasons.append(of_pool.reason)
    if 0 < len(values) < planned:
        reasons.insert(0, f"Over {len(values)} of {planned} splits.")
    return {
        **track.names,
        "metric": name,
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
        "ci_method": None if low is None else method,
        "pooled_ci_low": of_pool.low,
        "pooled_ci_high": of_pool.high,
    }


def _pooled_estimate(
    view: View, entry: Entry, pool: Pool, metric: str, of_splits: Estimate, value: float | None
) -> RowEstimate:
    """The interval from the rows, only where the splits' spread gives none or means little."""
    outer = load(entry.outer)
    mean = of_splits.mean
    is_perfect = mean is not None and not scale_of(pool, metric).holds(mean)
    needed = of_splits.distinct_splits < 2 or outer.tests_single_rows or entry.has_one_class_tests or is_perfect
    if value is None or outer.why_no_interval or not needed:
        return RowEstimate(None)
    return row_estimate(pool, metric, value, by_origin=resamples_origins(pool), origins_once=view.filters.origins_once)
