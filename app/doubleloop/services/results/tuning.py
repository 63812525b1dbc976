"""The inner loop's tables: every inner cell, the choices made from them, and the cells that failed."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, literal, select, tuple_

from doubleloop.errors import Invalid
from doubleloop.reports.rows import BestParamsRow, CvScoreRow, FailureRow
from doubleloop.reports.wide import Wide, column_label, pivot
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.store.models import InnerCell

_BATCH = 2000


def best_params(view: View) -> ResultTable:
    _check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, BestParamsRow]]:
        for track in _tuned(view, after):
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
                }
                yield (*track.key, cell.split), row

    def wide() -> Wide:
        keys = {track.key: _keys_of(track) for track in _tuned(view)}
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
        for track in _tuned(view, after):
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


def _tuned(view: View, after: Key = ()) -> Iterator[TrackView]:
    tuned = (track for track in view.tracks(after) if track.order.candidates)
    return (track for track in tuned if view.filters.metric in (None, track.entry.metrics[0]))


def _check_tuning_metric(view: View) -> None:
    tuning = [entry.metrics[0] for entry in view.entries]
    if view.filters.metric not in (None, *tuning):
        raise Invalid.at("metric", f"The inner loop computes only the first metric, {tuning[0]}. Leave metric out.")


def _keys_of(track: TrackView) -> list[str]:
    return list(dict.fromkeys(key for candidate in track.order.candidates for key in candidate))


def _all_keys(view: View) -> list[str]:
    one_for_each_method = {track.method: track for track in _tuned(view)}
    return list(dict.fromkeys(key for track in one_for_each_method.values() for key in _keys_of(track)))


def _inner_cells(
    view: View, track: TrackView, after: Key, *, only_failed: bool = False
) -> Iterator[Row[int, int, int, Any, Any]]:
    place = (InnerCell.split, InnerCell.fold, InnerCell.candidate)
    query = select(*place, InnerCell.value, InnerCell.reason).filter_by(
        experiment=view.experiment.serial, entry=track.entry.index, method=track.method
    )
    if view.filters.split is not None:
        query = query.filter_by(split=view.filters.split)
    query = (query.where(InnerCell.failed) if only_failed else query).order_by(*place).limit(_BATCH)
    last = after[2:] if len(after) == 5 and after[:2] == track.key else (-1, -1, -1)
    while True:
        with view.service.database.read() as session:
            rows = session.connection().execute(query.where(tuple_(*place) > tuple_(*map(literal, last)))).all()
        yield from rows
        if len(rows) < _BATCH:
            return
        last = (rows[-1].split, rows[-1].fold, rows[-1].candidate)
