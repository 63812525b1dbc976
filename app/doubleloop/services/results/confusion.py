"""The confusion matrices of the test predictions."""

from collections.abc import Iterator

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.reports.rows import ConfusionRow, Counted
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View
from doubleloop.tasks.metrics.counts import confusion_matrix
from doubleloop.tasks.problem import Problem


def confusion(view: View) -> ResultTable:
    """The table of confusion matrices. Raises Invalid if no dataset has classes."""
    if all(not entry.task.has_classes for entry in view.entries):
        raise Invalid.at("dataset", "There are no classes to confuse. /predictions gives each row's prediction.")

    def items(after: Key) -> Iterator[tuple[Key, ConfusionRow]]:
        for track in view.tracks(after):
            problem = track.entry.problem
            if not problem.task.has_classes:
                continue
            pool = view.pool(track)
            positions = pool.positions if pool.parts else np.zeros(0, int)
            truth = problem.y[positions]
            origins = None if problem.groups is None else problem.groups[positions]
            # An aggregated origin that several splits test is still one person.
            repeated = problem.aggregate and origins is not None and len(np.unique(origins)) < len(origins)
            weights = problem.weights_at(positions, origins_once=bool(view.filters.origins_once or repeated))
            if repeated and weights is not None and problem.weights is not None and not view.filters.origins_once:
                weights *= problem.weights[positions]
            predicted = pool.output.predicted if pool.parts else truth
            for index, asked in enumerate(problem.task.questions(problem, truth, predicted)):
                row: ConfusionRow = {
                    **track.names,
                    "label": asked.label,
                    "labels": asked.classes,
                    "matrix": confusion_matrix(len(asked.classes), asked.truth, asked.predicted, weights)
                    .round(9)
                    .tolist(),
                    "distinct_rows": len(np.unique(positions)),
                    "splits": len(pool.parts),
                    "planned_splits": view.planned_splits(track.entry),
                    "positive": asked.positive,
                    "weight": view.filters.weight,
                    "counts": "origins" if view.filters.origins_once else counted_in(problem),
                    "distinct_origins": None if origins is None else len(np.unique(origins)),
                }
                yield (*track.key, index), row

    def flat() -> Iterator[list[object]]:
        totals = ("distinct_rows", "splits", "weight", "counts", "distinct_origins")
        yield ["dataset", "method", "label", "truth", "predicted", "count", *totals]
        for _, row in items(()):
            for truth, counts in zip(row["labels"], row["matrix"], strict=True):
                for predicted, count in zip(row["labels"], counts, strict=True):
                    about = [row["dataset"], row["method"], row["label"]]
                    yield [*about, truth, predicted, count, *map(row.get, totals)]

    return ResultTable(ConfusionRow, items, flat=flat)


def counted_in(problem: Problem) -> Counted:
    """What a confusion matrix of this problem adds up."""
    return "weights" if problem.weights is not None else "origins" if problem.aggregate else "predictions"
