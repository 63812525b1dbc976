"""The parameters that tuning chose on each outer split."""

from collections.abc import Iterator
from typing import Any

from doubleloop.rendering.wide import Wide, pivot
from doubleloop.results.base import ResultTable
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.source import OuterResult
from doubleloop.results.tuning.tuned import OF_TUNING, TuningOptions, choosing_tracks, tuned_parameters
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Params


class BestParamsRow(OfMethod):
    """The parameters that tuning chose on one outer split, with their inner score and ties."""

    split: int
    # The winning parameters, or what a combination chose.
    params: dict[str, Any] | None
    # The winner's mean score on the inner folds.
    inner_score: float | None
    # The candidates within 1e-9 of it, which is relative for scores under 1.
    ties: list[dict[str, Any]]
    metric: str
    reason: str | None
    positive: str | None


def _ties(view: View, track: TrackView, cell: OuterResult) -> list[Params]:
    if members := track.spec.members:
        return [{"method": members[position]} for position in cell.ties]
    return [view.params(track, cell.split, candidate) for candidate in cell.ties]


def _best_params(view: View, options: TuningOptions) -> Rows:
    options.check(view)

    def keyed(after: Key) -> Iterator[tuple[Key, BestParamsRow]]:
        for track in choosing_tracks(view, after):
            for cell in view.outer_cells(track, after):
                row: BestParamsRow = {
                    **track.names,
                    "split": cell.split,
                    "params": view.chosen(track, cell),
                    "inner_score": cell.inner_score,
                    "ties": _ties(view, track, cell),
                    "metric": track.entry.metrics[0],
                    "reason": cell.error,
                    "positive": track.entry.positive,
                }
                yield (*track.key, cell.split), row

    def wide() -> Wide:
        parameters = {track.key: tuned_parameters([track]) for track in choosing_tracks(view)}
        cells = (
            ((row["split"],), (row["dataset"], row["method"], name), (row["params"] or {}).get(name))
            for key, row in keyed(())
            for name in parameters[key[:2]]
        )
        return pivot(["split"], ["dataset", "method", "parameter"], cells)

    return Rows(BestParamsRow, keyed, {"params": tuned_parameters(choosing_tracks(view))}, wide)


BEST_PARAMS = ResultTable(
    id="best-params",
    title="The choice on each split",
    description="The hyperparameters chosen on each split, for the methods that are tuned or combine others.",
    row_types=(BestParamsRow,),
    options=TuningOptions,
    heeds=OF_TUNING,
    has_wide_layout=True,
    build=_best_params,
)
