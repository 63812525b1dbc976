"""The inner loop's tables: every inner cell, the choices made from them, and the cells that failed."""

import json
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from sqlalchemy import ColumnElement, Row, func, literal, select, tuple_

from doubleloop.errors import Invalid
from doubleloop.protocol.tuning import edges
from doubleloop.reports.rows import BestParamsRow, CvScoreRow, FailureRow, TuningRow
from doubleloop.reports.wide import Wide, column_label, pivot
from doubleloop.services.results.scores import positive_of
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.spec.metrics import METRICS
from doubleloop.store.models import InnerCell, OuterCell

_BATCH = 2000


def best_params(view: View) -> ResultTable:
    _check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, BestParamsRow]]:
        for track in tuned_tracks(view, after):
            candidates = track.order.candidates
            for cell in view.outer_cells(track, after):
                row: BestParamsRow = {
                    **track.names,
                    "split": cell.split,
                    "params": None if cell.candidate is None else candidates[cell.candidate],
                    "inner_score": cell.inner_score,
                    "ties": [candidates[other] for other in cell.ties],
                    "metric": track.entry.metrics[0],
                    "reason": cell.error,
                    "positive": positive_of(track.entry),
                }
                yield (*track.key, cell.split), row

    def wide() -> Wide:
        keys = {track.key: keys_of(track) for track in tuned_tracks(view)}
        cells = (
            ((row["split"],), (row["dataset"], row["method"], name), (row["params"] or {}).get(name))
            for key, row in items(())
            for name in keys[key[:2]]
        )
        return pivot(["split"], ["dataset", "method", "parameter"], cells)

    return ResultTable(BestParamsRow, items, {"params": _all_keys(view)}, wide)


def cv_scores(view: View) -> ResultTable:
    _check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, CvScoreRow]]:
        for track in tuned_tracks(view, after):
            names, candidates, metric = track.names, track.order.candidates, track.entry.metrics[0]
            for split, fold, candidate, value, reason in _inner_cells(view, track, after):
                row: CvScoreRow = {
                    **names,
                    "split": split,
                    "fold": fold,
                    "params": candidates[candidate],
                    "value": value,
                    "metric": metric,
                    "reason": reason,
                    "positive": positive_of(track.entry),
                }
                yield (*track.key, split, fold, candidate), row

    keys = _all_keys(view)

    def wide() -> Wide:
        def column(row: CvScoreRow) -> tuple[Any, ...]:
            params = row["params"]
            return row["dataset"], row["method"], *(column_label(params[k]) if k in params else None for k in keys)

        cells = (((row["split"], row["fold"]), column(row), row["value"]) for _, row in items(()))
        return pivot(["split", "fold"], ["dataset", "method", *keys], cells)

    return ResultTable(CvScoreRow, items, {"params": keys}, wide)


def diagnosis(view: View) -> ResultTable:
    """How stable each method's choice was, whether its grid is too narrow, and how optimistic its inner score is."""
    _check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, TuningRow]]:
        for track in tuned_tracks(view, after):
            if cells := [cell for cell in view.outer_cells(track) if cell.scores and cell.scores[0][0] is not None]:
                yield track.key, _diagnosed(track, cells)

    return ResultTable(TuningRow, items)


def _diagnosed(track: TrackView, cells: list[OuterCell]) -> TuningRow:
    metric, count = track.entry.metrics[0], len(cells)
    ((favourite, times),) = Counter(cell.candidate or 0 for cell in cells).most_common(1)
    found = list(edges(track.order, [[cell.candidate or 0, *cell.ties] for cell in cells]))
    inner, test = fmean(cell.inner_score or 0 for cell in cells), fmean(c.scores[0][0] for c in cells if c.scores)
    optimism, params = (test - inner if METRICS[metric].loss else inner - test), track.order.candidates[favourite]
    setting = ", ".join(f"{key} = {json.dumps(value)}" for key, value in params.items()) or "the defaults"
    verdict = f"The choice {'was stable' if times >= 0.7 * count >= 2 else 'varied' if times < count else 'was'}: "
    verdict += f"{setting} on {times} of {count} splits. "
    for edge in found:
        verdict += f"{edge['parameter']} was at the edge of the grid, {edge['value']:g}, on {edge['splits']} splits: "
        verdict += f"add {' and '.join(f'{value:g}' for value in edge['add'])}. "
    verdict += (
        f"The inner {metric} {'overstates' if optimism > 0 else 'understates'} the test result by {abs(optimism):.2g}."
    )
    return {
        **track.names,
        "metric": metric,
        "splits": count,
        "most_chosen": params,
        "stability": times / count,
        "edges": found,
        "inner_mean": inner,
        "test_mean": test,
        "optimism": optimism,
        "verdict": verdict,
        "positive": positive_of(track.entry),
    }


def candidate_means(view: View, track: TrackView) -> dict[int, float]:
    """Over all finished folds. A candidate with a failed fit has none."""
    query = select(InnerCell.candidate, func.avg(InnerCell.value), func.count().filter(InnerCell.failed))
    with view.service.database.read() as session:
        rows = session.execute(query.where(*_of_track(view, track)).group_by(InnerCell.candidate)).all()
    return {candidate: mean for candidate, mean, failed in rows if mean is not None and not failed}


def _of_track(view: View, track: TrackView) -> list[ColumnElement[bool]]:
    wanted = [
        InnerCell.experiment == view.experiment.serial,
        InnerCell.entry == track.entry.index,
        InnerCell.method == track.method,
    ]
    return wanted if view.filters.split is None else [*wanted, InnerCell.split == view.filters.split]


def failures(view: View) -> ResultTable:
    def items(after: Key) -> Iterator[tuple[Key, FailureRow]]:
        for track in view.tracks(after):
            candidates = track.order.candidates
            for split, fold, candidate, _, error in _inner_cells(view, track, (), only_failed=True):
                params = candidates[candidate]
                row: FailureRow = {**track.names, "split": split, "fold": fold, "params": params, "error": error}
                yield (*track.key, 0, split, fold, candidate), row
            for cell in view.outer_cells(track):
                if cell.error is not None:
                    chosen = None if cell.candidate is None else candidates[cell.candidate]
                    row = {**track.names, "split": cell.split, "fold": None, "params": chosen, "error": cell.error}
                    yield (*track.key, 1, cell.split), row

    return ResultTable(FailureRow, items)


def tuned_tracks(view: View, after: Key = ()) -> Iterator[TrackView]:
    tuned = (track for track in view.tracks(after) if track.order.candidates)
    return (track for track in tuned if view.filters.metric in (None, track.entry.metrics[0]))


def _check_tuning_metric(view: View) -> None:
    tuning = [entry.metrics[0] for entry in view.entries]
    if view.filters.metric not in (None, *tuning):
        raise Invalid.at("metric", f"The inner loop computes only the first metric, {tuning[0]}. Leave metric out.")


def keys_of(track: TrackView) -> list[str]:
    return list(dict.fromkeys(key for candidate in track.order.candidates for key in candidate))


def _all_keys(view: View) -> list[str]:
    one_for_each_method = {track.method: track for track in tuned_tracks(view)}
    return list(dict.fromkeys(key for track in one_for_each_method.values() for key in keys_of(track)))


def _inner_cells(
    view: View, track: TrackView, after: Key, *, only_failed: bool = False
) -> Iterator[Row[int, int, int, Any, Any]]:
    place = (InnerCell.split, InnerCell.fold, InnerCell.candidate)
    query = select(*place, InnerCell.value, InnerCell.reason).where(*_of_track(view, track))
    query = (query.where(InnerCell.failed) if only_failed else query).order_by(*place).limit(_BATCH)
    last = after[2:] if len(after) == 5 and after[:2] == track.key else (-1, -1, -1)
    while True:
        with view.service.database.read() as session:
            rows = session.connection().execute(query.where(tuple_(*place) > tuple_(*map(literal, last)))).all()
        yield from rows
        if len(rows) < _BATCH:
            return
        last = (rows[-1].split, rows[-1].fold, rows[-1].candidate)
