"""The confusion matrices of the test predictions."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.results.base import OF_PREDICTIONS, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows, Weight
from doubleloop.results.shown_classes import why_no_classes
from doubleloop.results.view import TrackView, View
from doubleloop.tasks.metrics.counts import confusion_matrix
from doubleloop.tasks.problem import Problem

Counted = Literal["predictions", "origins", "weights"]


class ConfusionRow(OfMethod):
    """A confusion matrix of the test predictions, added up over the outer splits."""

    # Multi-label: the label that this matrix is about.
    label: str | None
    # The classes, in the matrix's order.
    labels: list[str]
    # The counts: a row for each true class, and a column for each predicted one.
    matrix: list[list[int | float]]
    # The rows that were tested at least once.
    distinct_rows: int
    # The splits that were added up.
    splits: int
    # The splits that were to be run.
    planned_splits: int
    positive: str | None
    weight: Weight
    # What the matrix adds up to: a row that two splits test is two predictions.
    counts: Counted
    # The origins that were tested at least once.
    distinct_origins: int | None


def _confusion(view: View, options: Options) -> Rows:
    def keyed(after: Key) -> Iterator[tuple[Key, ConfusionRow]]:
        for track in view.tracks(after):
            if track.entry.problem.classes:
                yield from (((*track.key, index), row) for index, row in enumerate(_matrices(view, track)))

    def flat() -> Iterator[list[object]]:
        totals = ("distinct_rows", "splits", "weight", "counts", "distinct_origins")
        yield ["dataset", "method", "label", "truth", "predicted", "count", *totals]
        for _, row in keyed(()):
            for truth, counts in zip(row["labels"], row["matrix"], strict=True):
                for predicted, count in zip(row["labels"], counts, strict=True):
                    yield [row["dataset"], row["method"], row["label"], truth, predicted, count, *map(row.get, totals)]

    return Rows(ConfusionRow, keyed, flat=flat)


def _matrices(view: View, track: TrackView) -> Iterator[ConfusionRow]:
    problem = track.entry.problem
    pool = view.pool(track)
    positions = pool.positions if pool.parts else np.zeros(0, int)
    truth = problem.y[positions]
    predicted = pool.output.predicted if pool.parts else truth
    weights = _weights(problem, positions, origins_once=view.filters.origins_once)
    for question in problem.task.questions(problem, truth, predicted):
        matrix = confusion_matrix(len(question.classes), question.truth, question.predicted, weights)
        yield {
            **track.names,
            "label": question.label,
            "labels": question.classes,
            "matrix": matrix.round(9).tolist(),
            "distinct_rows": len(np.unique(positions)),
            "splits": len(pool.parts),
            "planned_splits": view.planned_splits(track.entry),
            "positive": question.positive,
            "weight": view.filters.weight,
            "counts": _counted(problem, origins_once=view.filters.origins_once),
            "distinct_origins": None if problem.groups is None else len(np.unique(problem.groups[positions])),
        }


def _weights(problem: Problem, positions: Ints, *, origins_once: bool) -> Floats | None:
    """How much each prediction counts. An aggregated origin that several splits test is still one person."""
    if origins_once or not problem.aggregate or problem.groups is None:
        return problem.weights_at(positions, origins_once=origins_once)
    if len(np.unique(problem.groups[positions])) == len(positions):
        return problem.weights_at(positions)
    shares = problem.weights_at(positions, origins_once=True)
    return shares if shares is None or problem.weights is None else shares * problem.weights[positions]


def _counted(problem: Problem, *, origins_once: bool) -> Counted:
    if problem.weights is not None and not origins_once:
        return "weights"
    return "origins" if origins_once or problem.aggregate else "predictions"


def why_no_confusion(view: View) -> str | None:
    """The refusal where no dataset has classes."""
    return (
        "There are no classes to confuse. /predictions gives each row's prediction." if why_no_classes(view) else None
    )


CONFUSION = ResultTable(
    id="confusion",
    title="Confusion matrices",
    description="`matrix[i][j]` counts class `labels[i]` predicted as `labels[j]`: in test predictions, or in origins.",
    row_types=(ConfusionRow,),
    options=Options,
    heeds=(*OF_PREDICTIONS, "weight"),
    suits_cohorts=True,
    why_not=why_no_confusion,
    build=_confusion,
)
