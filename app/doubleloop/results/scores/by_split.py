"""Each method's test score on each outer split."""

from collections.abc import Iterator
from functools import partial

from doubleloop.rendering.wide import Wide, pivot
from doubleloop.results.base import OF_SCORES, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, OfMethod, Rows, Weight
from doubleloop.results.view import View


class ScoreRow(OfMethod):
    """One metric's test score on one outer split."""

    split: int
    metric: str
    # The score on the split's test rows.
    value: float | None
    reason: str | None
    positive: str | None
    weight: Weight


def _scores(view: View, options: Options) -> Rows:
    def wide() -> Wide:
        rows = (row for _, row in _keyed(view.narrowed_to_one_metric(), ()))
        cells = (((row["split"],), (row["dataset"], row["method"]), row["value"]) for row in rows)
        return pivot(["split"], ["dataset", "method"], cells)

    return Rows(ScoreRow, partial(_keyed, view), wide=wide)


def _keyed(view: View, after: Key) -> Iterator[tuple[Key, ScoreRow]]:
    for track in view.tracks(after):
        for cell in view.scored_cells(track, after):
            for index, metric in enumerate(view.metrics(track.entry)):
                score = view.score(track, cell, metric)
                row: ScoreRow = {
                    **track.names,
                    "split": cell.split,
                    "metric": metric,
                    "value": score.value,
                    "reason": score.reason,
                    "positive": track.entry.positive,
                    "weight": view.filters.weight,
                }
                yield (*track.key, cell.split, index), row


SCORES = ResultTable(
    id="scores",
    title="Scores by split",
    description="Test scores by split. The wide layout shows one metric: by default, the first.",
    row_types=(ScoreRow,),
    options=Options,
    heeds=OF_SCORES,
    has_wide_layout=True,
    build=_scores,
)
