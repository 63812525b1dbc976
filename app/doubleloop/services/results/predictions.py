"""What the outer models said of each test row, and the confusion matrices of that."""

import math
from collections.abc import Iterator

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.inference.pooling import Pool, Tested
from doubleloop.reports.rows import ConfusionRow, Counted, PredictionRow
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.tasks.metrics.counts import confusion_matrix
from doubleloop.tasks.problem import Problem


def predictions(view: View) -> ResultTable:
    """The table of predictions, one for each test row of each outer split; or with `aggregate`, each origin."""

    def items(after: Key) -> Iterator[tuple[Key, PredictionRow]]:
        for track in view.tracks(after):
            for tested in view.tested(track, after):
                first = after[3] if len(after) > 3 and after[:3] == (*track.key, tested.split) else 0
                for index in range(first, len(tested.positions)):
                    yield (*track.key, tested.split, index), _prediction(track, tested, index)

    labels = list(dict.fromkeys(label for entry in view.entries for label in entry.problem.classes))
    return ResultTable(PredictionRow, items, {"scores": labels}, most_per_page=max(500_000 // (len(labels) + 1), 1))


def _prediction(track: TrackView, tested: Tested, index: int) -> PredictionRow:
    problem, output, position = track.entry.problem, tested.output, tested.positions[index]
    shown = output.decision if output.probability is None else output.probability
    scores = None
    if shown is not None:
        values = (None if math.isnan(value) else value for value in shown[index].tolist())
        scores = dict(zip(problem.classes, values, strict=True))
    unseen = scores is not None and None in scores.values()
    truth, time = problem.task.shown_truth(problem.classes, problem.y[position])
    return {
        **track.names,
        "split": tested.split,
        "row": int(problem.rows[position]),
        "origin": problem.origins.levels[problem.origins.codes[position]] if problem.origins else None,
        "truth": truth,
        "predicted": problem.named(output.predicted[index]),
        "scores": scores,
        "score_kind": None if shown is None else "decision" if output.probability is None else "probability",
        "reason": "A class that is absent from the training rows has no decision value." if unseen else None,
        "time": time,
        "row_weight": None if problem.weights is None else float(problem.weights[position]),
    }


def confusion(view: View) -> ResultTable:
    """The table of confusion matrices. Raises Invalid if no dataset has classes."""
    if all(not entry.task.has_classes for entry in view.entries):
        raise Invalid.at("dataset", "There are no classes to confuse. /predictions gives each row's prediction.")

    def items(after: Key) -> Iterator[tuple[Key, ConfusionRow]]:
        for track in view.tracks(after):
            problem = track.entry.problem
            if not problem.task.has_classes:
                continue
            pool = Pool(problem, list(view.tested(track)))
            positions = pool.positions if pool.parts else np.zeros(0, int)
            truth, origins = problem.y[positions], None if problem.groups is None else problem.groups[positions]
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
