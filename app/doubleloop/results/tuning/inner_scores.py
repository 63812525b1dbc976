"""Each candidate's score on each inner fold."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from doubleloop.rendering.wide import Wide, column_label, pivot
from doubleloop.results.base import ResultTable
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.tuning.tuned import OF_TUNING, TuningOptions, tuned_parameters, tuned_tracks
from doubleloop.results.view import View


class CvScoreRow(OfMethod):
    """One candidate's score on one inner fold."""

    split: int
    fold: int
    # The candidate's tuned parameters.
    params: dict[str, Any]
    # Its score on the fold.
    value: float | None
    metric: str
    reason: str | None
    positive: str | None
    # The round of the search, from 0.
    round: int
    # Halving: the rows, or the value of the parameter, that the round may spend.
    resource: int | None


def _cv_scores(view: View, options: TuningOptions) -> Rows:
    options.check(view)
    parameters = tuned_parameters(tuned_tracks(view))
    return Rows(CvScoreRow, partial(_keyed, view), {"params": parameters}, partial(_wide, view, parameters))


def _keyed(view: View, after: Key) -> Iterator[tuple[Key, CvScoreRow]]:
    for track in tuned_tracks(view, after):
        names = track.names
        last_cell = after[2:] if after[:2] == track.key else ()
        for cell in view.source.inner_cells(track, view.splits, last_cell):
            proposals = view.source.proposals(track, cell.split, cell.candidate)
            round_number = proposals.round_numbers[cell.candidate]
            row: CvScoreRow = {
                **names,
                "split": cell.split,
                "fold": cell.fold,
                "params": proposals.candidates[cell.candidate],
                "value": cell.value,
                "metric": track.entry.metrics[0],
                "reason": cell.reason,
                "positive": track.entry.positive,
                "round": round_number,
                "resource": proposals.rounds[round_number].resource,
            }
            yield (*track.key, cell.split, cell.fold, cell.candidate), row


def _wide(view: View, parameters: Sequence[str]) -> Wide:
    # Halving tries one candidate in several rounds.
    has_rounds = any(track.track.fixed_proposals is None for track in tuned_tracks(view))
    levels = ["dataset", "method", *parameters]

    def column(row: CvScoreRow) -> tuple[Any, ...]:
        values = (column_label(row["params"][name]) if name in row["params"] else None for name in parameters)
        labels = (row["dataset"], row["method"], *values)
        return (*labels, row["round"]) if has_rounds else labels

    cells = (((row["split"], row["fold"]), column(row), row["value"]) for _, row in _keyed(view, ()))
    return pivot(["split", "fold"], [*levels, "round"] if has_rounds else levels, cells)


CV_SCORES = ResultTable(
    id="cv-scores",
    title="Every inner score",
    description="Every inner cell, by split, fold and candidate.",
    row_types=(CvScoreRow,),
    options=TuningOptions,
    heeds=OF_TUNING,
    has_wide_layout=True,
    build=_cv_scores,
)
