"""The inner loop's tables: every inner cell, and the choices made from them."""

from collections.abc import Iterator
from typing import Any

from doubleloop.errors import Invalid
from doubleloop.reports.rows import BestParamsRow, CvScoreRow
from doubleloop.reports.wide import Wide, column_label, pivot
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View


def best_params(view: View) -> ResultTable:
    """The table of the parameters chosen on each outer split."""
    check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, BestParamsRow]]:
        for track in tuned_tracks(view, after):
            for cell in view.outer_cells(track, after):
                row: BestParamsRow = {
                    **track.names,
                    "split": cell.split,
                    "params": view.chosen(track, cell),
                    "inner_score": cell.inner_score,
                    "ties": [view.params(track, cell.split, other) for other in cell.ties],
                    "metric": track.entry.metrics[0],
                    "reason": cell.error,
                    "positive": track.entry.positive,
                }
                yield (*track.key, cell.split), row

    def wide() -> Wide:
        keys = {track.key: _keys(track) for track in tuned_tracks(view)}
        cells = (
            ((row["split"],), (row["dataset"], row["method"], name), (row["params"] or {}).get(name))
            for key, row in items(())
            for name in keys[key[:2]]
        )
        return pivot(["split"], ["dataset", "method", "parameter"], cells)

    return ResultTable(BestParamsRow, items, {"params": _all_keys(view)}, wide)


def cv_scores(view: View) -> ResultTable:
    """The table of each candidate's score on each inner fold."""
    check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, CvScoreRow]]:
        for track in tuned_tracks(view, after):
            names = track.names
            metric = track.entry.metrics[0]
            for split, fold, candidate, value, reason in view.inner_cells(track, after):
                proposals = view.proposals(track, split, candidate)
                number = proposals.round_numbers[candidate]
                row: CvScoreRow = {
                    **names,
                    "split": split,
                    "fold": fold,
                    "params": proposals.candidates[candidate],
                    "value": value,
                    "metric": metric,
                    "reason": reason,
                    "positive": track.entry.positive,
                    "round": number,
                    "resource": proposals.rounds[number].resource,
                }
                yield (*track.key, split, fold, candidate), row

    keys = _all_keys(view)

    def wide() -> Wide:
        # Halving tries one candidate in several rounds.
        rounds = ["round"] * any(track.track.fixed_proposals is None for track in tuned_tracks(view))

        def column(row: CvScoreRow) -> tuple[Any, ...]:
            params = row["params"]
            values = (column_label(params[key]) if key in params else None for key in keys)
            return row["dataset"], row["method"], *values, *[row["round"]] * len(rounds)

        cells = (((row["split"], row["fold"]), column(row), row["value"]) for _, row in items(()))
        return pivot(["split", "fold"], ["dataset", "method", *keys, *rounds], cells)

    return ResultTable(CvScoreRow, items, {"params": keys}, wide)


def tuned_tracks(view: View, after: Key = ()) -> Iterator[TrackView]:
    """The view's tracks that are tuned, by the metric asked for if there is one."""
    tuned = (track for track in view.tracks(after) if track.track.tuner)
    return (track for track in tuned if view.filters.metric in (None, track.entry.metrics[0]))


def check_tuning_metric(view: View) -> None:
    """Raises Invalid if the metric asked for is not one that the inner loop computes."""
    tuning = [entry.metrics[0] for entry in view.entries]
    if view.filters.metric not in (None, *tuning):
        raise Invalid.at("metric", f"The inner loop computes only the first metric, {tuning[0]}. Leave metric out.")


def _all_keys(view: View) -> list[str]:
    one_for_each_method = {track.method: track for track in tuned_tracks(view)}
    return list(dict.fromkeys(key for track in one_for_each_method.values() for key in _keys(track)))


def _keys(track: TrackView) -> list[str]:
    return track.track.tuner.parameters() if track.track.tuner else []
