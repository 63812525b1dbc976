"""Each method's mean test score with its interval, and the score of all its test predictions together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from doubleloop.experiment.entry import Entry
from doubleloop.inference.estimates import Estimate, estimate
from doubleloop.inference.independence import has_large_origins
from doubleloop.inference.pooling import Pool
from doubleloop.inference.row_estimates import IntervalMethod, RowEstimate, resamples_origins, row_estimate, scale_of
from doubleloop.rendering.paper_tables import PaperTable
from doubleloop.rendering.typeset import INCOMPLETE, figure, sentences, span
from doubleloop.rendering.wide import Wide, pivot
from doubleloop.resampling import RESAMPLINGS
from doubleloop.results.base import OF_SCORES, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows, Weight, external_note
from doubleloop.results.scores.performance import Performance
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.base import Score

HEADER = ("Dataset", "Method", "Metric", "Mean", "SD", "95% interval", "Splits")
_ONE_CLASS_NOTE = "Many test sets hold one class only, so a mean over the splits can mislead."
_FROM_ROWS_NOTE = "The interval is from the test rows, and takes the fitted models as given."
_OF_THESE_ORIGINS = "It holds for the tested origins, and not for new ones."


class SummaryRow(OfMethod):
    """One metric of one method over the outer splits: its mean, spread, interval and pooled value."""

    metric: str
    # The mean of the splits' scores.
    mean: float | None
    # Their standard deviation.
    sd: float | None
    # The lower end of the mean's 95% interval, from the splits' spread.
    ci_low: float | None
    ci_high: float | None
    # The splits that have a score.
    splits: int
    # How many of them differ.
    distinct_splits: int
    # The splits that were to be run.
    planned_splits: int
    reason: str | None
    # The score of all test predictions together.
    pooled: float | None
    # Why that is missing, or a doubt about it.
    pooled_reason: str | None
    positive: str | None
    # Whether many test sets hold only one class.
    one_class_tests: bool
    weight: Weight
    ci_method: IntervalMethod | None
    # The lower end of its interval from the rows, given where the splits' spread says little.
    pooled_ci_low: float | None
    # The upper end.
    pooled_ci_high: float | None
    # What pages show: the mean, or the pooled score where single splits would mislead.
    value: float | None
    # The lower end of its 95% interval for new data.
    low: float | None
    # The upper end.
    high: float | None
    # Which of the two `value` is.
    statistic: Literal["mean", "pooled"]


def _summary(view: View, options: Options) -> Rows:
    def wide() -> Wide:
        rows = (row for _, row in _keyed(view.narrowed_to_one_metric(), ()))
        cells = (((row["dataset"],), (row["method"],), row["mean"]) for row in rows)
        return pivot(["dataset"], ["method"], cells, sort=False)

    return Rows(SummaryRow, partial(_keyed, view), wide=wide, for_paper=partial(for_paper, complete=view.complete))


def _keyed(view: View, after: Key) -> Iterator[tuple[Key, SummaryRow]]:
    for track in view.tracks(after):
        cells = list(view.outer_cells(track, outputs=True))
        pool = Pool(track.entry.problem, [track.tested(cell.split, cell.output) for cell in cells if cell.output])
        for index, metric in enumerate(view.metrics(track.entry)):
            scores = {cell.split: view.score(track, cell, metric) for cell in cells}
            yield (*track.key, index), _row(view, track, metric, scores, pool)


def _row(view: View, track: TrackView, metric: str, scores: Mapping[int, Score], pool: Pool) -> SummaryRow:
    entry = track.entry
    values = {split: score.value for split, score in scores.items() if score.value is not None}
    of_splits = over_splits(entry, values)
    pooled = pool.score_beside(metric, of_splits.mean, origins_once=view.filters.origins_once)
    of_rows = _estimate_from_rows(view, entry, pool, metric, of_splits, pooled.value)

    low, high = of_splits.interval(scale_of(pool, metric))
    method: IntervalMethod | None = "corrected_t"
    about_interval = of_splits.reason
    about_origins = None
    # The rows' interval stands for the mean's only where both are about the same number.
    if of_rows.low is not None and (of_splits.mean is None or math.isclose(of_splits.mean, of_rows.value or 0)):
        low = of_rows.low
        high = of_rows.high
        method = of_rows.method
        about_interval = _FROM_ROWS_NOTE
        if has_large_origins(entry.problem) and not resamples_origins(pool):
            about_origins = _OF_THESE_ORIGINS

    performance = Performance(view, track, metric, values, pool)
    # A cohort's model is given, so its rows alone make the interval.
    for_new_data = (low, high) if view.source.is_cohort else performance.interval(performance.value)

    planned = view.planned_splits(entry)
    why_undefined = next((score.reason for score in scores.values() if score.value is None), None)
    about_classes = _ONE_CLASS_NOTE if entry.has_one_class_tests else None
    return {
        **track.names,
        "metric": metric,
        "mean": of_splits.mean,
        "sd": of_splits.sd,
        "ci_low": low,
        "ci_high": high,
        "splits": len(values),
        "distinct_splits": of_splits.distinct_splits,
        "planned_splits": planned,
        "reason": sentences(
            over_some_splits(len(values), planned),
            about_interval,
            why_undefined,
            about_classes,
            about_origins,
            of_rows.reason,
        ),
        "pooled": pooled.value,
        "pooled_reason": pooled.reason,
        "positive": entry.positive,
        "one_class_tests": entry.has_one_class_tests,
        "weight": view.filters.weight,
        "ci_method": None if low is None else method,
        "pooled_ci_low": of_rows.low,
        "pooled_ci_high": of_rows.high,
        "value": performance.value,
        "low": for_new_data[0],
        "high": for_new_data[1],
        "statistic": "pooled" if performance.is_pooled else "mean",
    }


def over_splits(entry: Entry, values: Mapping[int, float]) -> Estimate:
    """The mean of a value for each of some splits, with its standard error corrected for their overlap."""
    facts = [facts for facts in entry.facts if facts.split in values]
    return estimate([values[each.split] for each in facts], facts, entry.origin_count, entry.resampling)


def over_some_splits(count: int, planned: int) -> str | None:
    """The sentence that a mean lacks some of its splits, if it does."""
    return f"Over {count} of {planned} splits." if 0 < count < planned else None


def _estimate_from_rows(
    view: View, entry: Entry, pool: Pool, metric: str, of_splits: Estimate, value: float | None
) -> RowEstimate:
    """The pooled score's interval from the rows, only where the splits' spread gives none or means little."""
    outer = entry.resampling
    is_perfect = of_splits.mean is not None and not scale_of(pool, metric).holds(of_splits.mean)
    is_needed = of_splits.distinct_splits < 2 or outer.tests_single_rows or entry.has_one_class_tests or is_perfect
    if value is None or outer.why_no_interval or not is_needed:
        return RowEstimate(None)
    return row_estimate(pool, metric, value, by_origin=resamples_origins(pool), origins_once=view.filters.origins_once)


def for_paper(rows: Sequence[SummaryRow], *, complete: bool) -> PaperTable:
    """The summary as people read it, with the notes that belong under it."""
    return PaperTable(HEADER, [_cells(row) for row in rows], 3, list(_notes(rows, complete=complete)))


def _cells(row: SummaryRow) -> list[str]:
    method = f"{row['method']} (external)" if row.get("external") else row["method"]
    mean = figure(row["value"])
    if row["statistic"] == "pooled" and row["value"] is not None:
        mean += " (pooled)"
    splits = str(row["splits"])
    if row["splits"] < row["planned_splits"]:
        splits += f" of {row['planned_splits']}"
    return [row["dataset"], method, row["metric"], mean, figure(row["sd"]), span(row["low"], row["high"]), splits]


def _notes(rows: Sequence[SummaryRow], *, complete: bool) -> Iterator[str]:
    if not complete:
        yield INCOMPLETE
    reasons = " ".join(row["reason"] or "" for row in rows)
    for general in (_ONE_CLASS_NOTE, *(kind.why_no_interval for kind in RESAMPLINGS.values())):
        if general and general in reasons:
            yield general
    if any(row["weight"] == "origin" for row in rows):
        yield "Each origin counts once, however many rows it has."
    if external := list(dict.fromkeys(row["method"] for row in rows if row.get("external"))):
        yield external_note(external)
    sided = [row for row in rows if METRICS[row["metric"]].needs_positive and row["positive"] is not None]
    yield from dict.fromkeys(f"The positive class of {row['dataset']} is {row['positive']}." for row in sided)


SUMMARY = ResultTable(
    id="summary",
    title="Means over the splits",
    description="Means over the splits with corrected 95% intervals, and the scores of all test predictions pooled.",
    row_types=(SummaryRow,),
    options=Options,
    heeds=OF_SCORES,
    has_wide_layout=True,
    suits_cohorts=True,
    build=_summary,
)
