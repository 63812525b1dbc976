"""What the outer models said of each test row."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from doubleloop.arrays import Array, Ints
from doubleloop.reports.batches import Batch, Column, flat_batch
from doubleloop.reports.rows import PredictionRow
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.tasks.outputs import Output

_VALUES_A_BATCH = 200_000
_UNSEEN = "A class that is absent from the training rows has no decision value."


def predictions(view: View) -> ResultTable:
    """The table of predictions, one for each test row of each outer split; or with `aggregate`, each origin."""
    spread = {"scores": list(dict.fromkeys(label for entry in view.entries for label in entry.problem.classes))}
    width = len(PredictionRow.__annotations__) + len(spread["scores"])
    as_text = ("truth", "predicted") if any(entry.task.has_classes for entry in view.entries) else ()

    def pieces(after: Key, rows: int) -> Iterator[tuple[Key, int, dict[str, Column]]]:
        for track in view.tracks(after):
            for tested in view.tested(track, after):
                key = (*track.key, tested.split)
                for start in range(after[3] if len(after) > 3 and after[:3] == key else 0, len(tested.positions), rows):
                    own = np.arange(start, min(start + rows, len(tested.positions)))
                    yield key, start, _columns(track, tested.split, tested.positions[own], tested.output.take(own))

    def items(after: Key) -> Iterator[tuple[Key, PredictionRow]]:
        for key, start, columns in pieces(after, 1000):
            yield from (((*key, index), row) for index, row in enumerate(pa.table(columns).to_pylist(), start))

    def batches() -> Iterator[Batch]:
        # An empty one first, so that a table without rows has its columns too.
        track, nothing = next(view.tracks()), np.zeros(0, int)
        yield flat_batch(_columns(track, 0, nothing, Output(nothing)), spread, as_text)
        yield from (flat_batch(each, spread, as_text) for *_, each in pieces((), max(_VALUES_A_BATCH // width, 1)))

    return ResultTable(PredictionRow, items, spread, batches=batches, most_per_page=max(500_000 // width, 1))


def _columns(track: TrackView, split: int, positions: Ints, output: Output) -> dict[str, Column]:
    problem, count = track.entry.problem, len(positions)
    shown = output.decision if output.probability is None else output.probability
    kind = None if shown is None else "decision" if output.probability is None else "probability"
    origins, (truth, times) = problem.origins, problem.task.truth_and_times(problem.y[positions])

    def same(text: str | None) -> Column:
        return pa.repeat(pa.scalar(text, pa.string()), count)

    def named(values: Array) -> Column:
        return _each_distinct(values, problem.named) if problem.task.has_classes else pa.array(values, pa.float64())

    if shown is None:
        scores, reason = pa.nulls(count, pa.struct([])), same(None)
    else:
        scores = pa.StructArray.from_arrays([pa.array(each, from_pandas=True) for each in shown.T], problem.classes)
        reason = same(_UNSEEN if np.isnan(shown).any() else None)
    return {
        **{field: same(str(name)) for field, name in track.names.items()},
        "split": pa.repeat(split, count),
        "row": pa.array(problem.rows[positions], pa.int64()),
        "origin": _each_distinct(origins.codes[positions], origins.levels.__getitem__) if origins else same(None),
        "truth": named(truth),
        "predicted": named(output.predicted),
        "scores": scores,
        "score_kind": same(kind),
        "reason": reason,
        "time": pa.nulls(count, pa.float64()) if times is None else pa.array(times),
        "row_weight": pa.nulls(count, pa.float64())
        if problem.weights is None
        else pa.array(problem.weights[positions]),
    }


def _each_distinct(values: Array, name: Callable[[Any], Any]) -> Column:
    """The names of codes, or the lists of names of rows of labels."""
    distinct, which = np.unique(values, return_inverse=True, axis=0 if values.ndim == 2 else None)
    return pa.array(map(name, distinct), pa.string() if values.ndim == 1 else pa.list_(pa.string())).take(which.ravel())
