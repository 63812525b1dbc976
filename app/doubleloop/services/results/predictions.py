"""What the outer models said of each test row."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from doubleloop.arrays import Array, Ints
from doubleloop.reports.batches import Batch, Column, flat_batch, named_codes, repeated, without_json
from doubleloop.reports.rows import PredictionRow
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import TrackView, View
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

    def flat(columns: dict[str, Column]) -> Batch:
        # Release 0.1.0 wrote JSON into the cells, so only tables that it could not have are spared it.
        if any(entry.spec.sample_id for entry in view.entries):
            return flat_batch(without_json(columns), spread, as_text).drop_columns("scores")
        return flat_batch(columns, spread, as_text)

    def batches() -> Iterator[Batch]:
        # An empty one first, so that a table without rows has its columns too.
        nothing = np.zeros(0, int)
        yield flat(_columns(next(view.tracks()), 0, nothing, Output(nothing)))
        yield from (flat(columns) for *_, columns in pieces((), max(_VALUES_A_BATCH // width, 1)))

    return ResultTable(PredictionRow, items, spread, batches=batches, most_per_page=max(500_000 // width, 1))


def _columns(track: TrackView, split: int, positions: Ints, output: Output) -> dict[str, Column]:
    problem = track.entry.problem
    count = len(positions)
    shown = output.decision if output.probability is None else output.probability
    kind = None if shown is None else "decision" if output.probability is None else "probability"
    origins = problem.origins
    truth, times = problem.task.truth_and_times(problem.y[positions])

    def same(text: str | None) -> Column:
        return repeated(text, count)

    def named(values: Array) -> Column:
        return named_codes(values, problem.named) if problem.task.has_classes else pa.array(values, pa.float64())

    if shown is None:
        scores = pa.nulls(count, pa.struct([]))
        reason = same(None)
    else:
        scores = pa.StructArray.from_arrays([pa.array(each, from_pandas=True) for each in shown.T], problem.classes)
        reason = same(_UNSEEN if np.isnan(shown).any() else None)
    return {
        **{field: same(str(name)) for field, name in track.names.items()},
        "split": pa.repeat(split, count),
        "row": pa.array(problem.rows[positions], pa.int64()),
        "origin": named_codes(origins.codes[positions], origins.levels.__getitem__) if origins else same(None),
        "truth": named(truth),
        "predicted": named(output.predicted),
        "scores": scores,
        "score_kind": same(kind),
        "reason": reason,
        "time": pa.nulls(count, pa.float64()) if times is None else pa.array(times),
        "row_weight": pa.nulls(count, pa.float64())
        if problem.weights is None
        else pa.array(problem.weights[positions]),
        "sample_id": sample_id_column(track.entry, problem.rows[positions]),
    }


def sample_id_column(entry: Entry, rows: Ints) -> Column:
    """The identifiers of these rows of the table, or nulls."""
    ids = entry.sample_ids
    return named_codes(ids.codes[rows], ids.levels.__getitem__) if ids else repeated(None, len(rows))
