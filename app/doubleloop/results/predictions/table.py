"""What the outer models said of each test row."""

from collections.abc import Iterator
from typing import Literal, NotRequired

import numpy as np
import pyarrow as pa

from doubleloop.arrays import Array, Ints
from doubleloop.experiment.entry import Entry
from doubleloop.rendering.batches import Batch, Column, flat_batch, named_codes, repeated, without_json
from doubleloop.results.base import ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows, resume_at
from doubleloop.results.view import TrackView, View
from doubleloop.tasks.outputs import Output

_VALUES_A_BATCH = 200_000

_UNSEEN = "A class that is absent from the training rows has no decision value."
_ROWS_A_PIECE = 1000


class PredictionRow(OfMethod):
    """The prediction for one test row of one outer split, beside the truth."""

    split: int
    row: int
    origin: str | None
    # The true class or number. For survival it says whether there was an event at `time`.
    truth: str | float | list[str]
    # The predicted one. For survival it is a score that only ranks the rows.
    predicted: str | float | list[str]
    # The score of each class.
    scores: dict[str, float | None] | None
    # Whether those are probabilities, or decision values that only rank the rows.
    score_kind: Literal["probability", "decision"] | None
    reason: str | None
    # Survival: the time of the event, or of the end of follow-up.
    time: float | None
    # The row's weight, if there are weights.
    row_weight: float | None
    sample_id: str | None
    # Only where a dataset has a horizon: the chance of the event by then.
    risk: NotRequired[float | None]


def _predictions(view: View, options: Options) -> Rows:
    classes = list(dict.fromkeys(label for entry in view.entries for label in entry.problem.classes))
    spread = {"scores": classes}
    width = len(PredictionRow.__annotations__) + len(classes)
    as_text = ("truth", "predicted") if classes else ()

    def keyed(after: Key) -> Iterator[tuple[Key, PredictionRow]]:
        for key, start, columns in _pieces(view, after, _ROWS_A_PIECE):
            yield from (((*key, index), row) for index, row in enumerate(pa.table(columns).to_pylist(), start))

    def flat(columns: dict[str, Column]) -> Batch:
        # Release 0.1.0 wrote JSON into the cells, so only tables that it could not have are spared it.
        if any(entry.spec.sample_id for entry in view.entries):
            return flat_batch(without_json(columns), spread, as_text).drop_columns("scores")
        return flat_batch(columns, spread, as_text)

    def batches() -> Iterator[Batch]:
        # An empty one first, so that a table without rows has its columns too.
        nothing = np.zeros(0, int)
        yield flat(_columns(view, next(view.tracks()), 0, nothing, Output(nothing)))
        for _, _, columns in _pieces(view, (), max(_VALUES_A_BATCH // width, 1)):
            yield flat(columns)

    return Rows(PredictionRow, keyed, spread, batches=batches, most_per_page=max(500_000 // width, 1))


def _pieces(view: View, after: Key, size: int) -> Iterator[tuple[Key, int, dict[str, Column]]]:
    """Runs of `size` predictions: the key of the split, where the run starts in it, and the run's columns."""
    for track in view.tracks(after):
        for tested in view.tested(track, after):
            key = (*track.key, tested.split)
            count = len(tested.positions)
            for start in range(resume_at(after, key), count, size):
                run = np.arange(start, min(start + size, count))
                yield key, start, _columns(view, track, tested.split, tested.positions[run], tested.output.take(run))


def _columns(view: View, track: TrackView, split: int, positions: Ints, output: Output) -> dict[str, Column]:
    problem = track.entry.problem
    count = len(positions)
    truth, times = problem.task.truth_and_times(problem.y[positions])
    origins = problem.origins

    def targets(values: Array) -> Column:
        return named_codes(values, problem.named) if problem.classes else pa.array(values, pa.float64())

    def numbers(values: Array | None) -> Column:
        return pa.nulls(count, pa.float64()) if values is None else pa.array(values)

    columns = {
        "dataset": repeated(track.entry.name, count),
        "method": repeated(track.spec.name, count),
        "split": pa.repeat(split, count),
        "row": pa.array(problem.rows[positions], pa.int64()),
        "origin": named_codes(origins.codes[positions], origins.levels.__getitem__)
        if origins
        else repeated(None, count),
        "truth": targets(truth),
        "predicted": targets(output.predicted),
        **_class_scores(output, problem.classes, count),
        "time": numbers(times),
        "row_weight": numbers(problem.weights_at(positions)),
        "sample_id": sample_id_column(track.entry, problem.rows[positions]),
    }
    if any(entry.problem.horizon for entry in view.entries):
        risks = problem.task.risks_in(output) if problem.horizon else None
        columns["risk"] = numbers(None if risks is None else risks[:, 0])
        if problem.horizon and risks is None:
            columns["reason"] = repeated(problem.task.why_no_risks(output), count)
    return columns


def _class_scores(output: Output, classes: list[str], count: int) -> dict[str, Column]:
    scores = output.decision if output.probability is None else output.probability
    if scores is None:
        nothing = repeated(None, count)
        return {"scores": pa.nulls(count, pa.struct([])), "score_kind": nothing, "reason": nothing}
    return {
        "scores": pa.StructArray.from_arrays([pa.array(of_class, from_pandas=True) for of_class in scores.T], classes),
        "score_kind": repeated("decision" if output.probability is None else "probability", count),
        "reason": repeated(_UNSEEN if np.isnan(scores).any() else None, count),
    }


def sample_id_column(entry: Entry, rows: Ints) -> Column:
    """The identifiers of these rows of the table, or nulls."""
    ids = entry.sample_ids
    return named_codes(ids.codes[rows], ids.levels.__getitem__) if ids else repeated(None, len(rows))


PREDICTIONS = ResultTable(
    id="predictions",
    title="Every test prediction",
    description="Each test row's truth, prediction and class scores.",
    row_types=(PredictionRow,),
    options=Options,
    suits_cohorts=True,
    shows_rows=True,
    build=_predictions,
)
