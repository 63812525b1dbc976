"""Whether the tuning was sound."""

import json
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from doubleloop.protocol.tuning import edges
from doubleloop.reports.rows import TuningRow
from doubleloop.services.results.tuning import check_tuning_metric, tuned_tracks
from doubleloop.services.results.view import Key, ResultTable, TrackView, View
from doubleloop.spec.metrics import METRICS
from doubleloop.store.models import OuterCell


def diagnosis(view: View) -> ResultTable:
    """How stable each method's choice was, whether its grid is too narrow, and how optimistic its inner score is."""
    check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, TuningRow]]:
        for track in tuned_tracks(view, after):
            if cells := [cell for cell in view.outer_cells(track) if cell.scores and cell.scores[0][0] is not None]:
                row = _diagnosed(track, cells)
                row["verdict"] += " Cells failed, so not every candidate had its chance." * view.has_failures(track)
                yield track.key, row

    return ResultTable(TuningRow, items)


def _diagnosed(track: TrackView, cells: list[OuterCell]) -> TuningRow:
    metric, count = track.entry.metrics[0], len(cells)
    ((favourite, times),) = Counter(cell.candidate or 0 for cell in cells).most_common(1)
    found = list(edges(track.order, [[cell.candidate or 0, *cell.ties] for cell in cells]))
    inner, test = fmean(cell.inner_score or 0 for cell in cells), fmean(c.scores[0][0] for c in cells if c.scores)
    optimism, params = (test - inner if METRICS[metric].loss else inner - test), track.order.candidates[favourite]
    setting = ", ".join(f"{key} = {json.dumps(value)}" for key, value in params.items()) or "the defaults"
    verdict = f"The choice {'was stable' if times >= 0.7 * count >= 2 else 'varied' if times < count else 'was'}: "
    verdict += f"{setting} on {times} of {count} splits. "
    if len(track.order.candidates) == 1:
        verdict = f"There was only one candidate: {setting}. "
    for edge in found:
        verdict += f"{edge['parameter']} was at the edge of the grid, {edge['value']:g}, on {edge['splits']} splits: "
        verdict += f"add {' and '.join(f'{value:g}' for value in edge['add'])}. "
    gap = f"{'overstates' if optimism > 0 else 'understates'} the test result by {abs(optimism):.2g}"
    verdict += f"The inner {metric} {gap if abs(optimism) > 1e-12 else 'equals the test result'}."
    return {
        **track.names,
        "metric": metric,
        "splits": count,
        "most_chosen": params,
        "stability": times / count,
        "edges": found,
        "inner_mean": inner,
        "test_mean": test,
        "optimism": optimism,
        "verdict": verdict,
        "positive": track.entry.positive,
    }
