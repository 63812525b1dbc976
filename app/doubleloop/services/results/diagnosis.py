"""Whether the tuning was sound."""

import json
from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from doubleloop.errors import quoted
from doubleloop.inference import comparing
from doubleloop.inference.pooling import Pool
from doubleloop.inference.soundness import flaws
from doubleloop.reports.rows import TuningRow
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.tuning import check_tuning_metric, tuned_tracks
from doubleloop.services.results.view import TrackView, View, tested_of
from doubleloop.spec.base import Params
from doubleloop.store.models import OuterCell
from doubleloop.tasks import METRICS
from doubleloop.tuning.base import as_settings
from doubleloop.tuning.edges import edges

# More test predictions would make a status slower to read, and no surer.
_ENOUGH_PREDICTIONS = 20_000
_SPLITS_OF_CANDIDATES = 20


def diagnosis(view: View) -> ResultTable:
    """How stable each method's choice was, whether its grid is too narrow, and how optimistic its inner score is."""
    check_tuning_metric(view)

    def items(after: Key) -> Iterator[tuple[Key, TuningRow]]:
        for track in tuned_tracks(view, after):
            fitted = [cell for cell in view.outer_cells(track) if cell.scores]
            if cells := [cell for cell in fitted if cell.scores and cell.scores[0][0] is not None] or fitted:
                row = _diagnosed(view, track, cells, poor_choice(view, track))
                row["verdict"] += " Cells failed, so not every candidate had its chance." * view.has_failures(track)
                yield track.key, row

    return ResultTable(TuningRow, items)


def poor_choice(view: View, track: TrackView) -> str | None:
    """The warning, with its remedy, if a ranking metric chose models whose probabilities or classes are poor."""
    metric = track.entry.metrics[0]
    method = track.track.method
    if sum(track.track.round_sizes) < 2 or not METRICS[metric].is_ranking:
        return None
    # The flaws are judged from counts of classes.
    if not track.entry.task.has_classes or track.entry.problem.weights is not None:
        return None
    parts = []
    choices = []
    numbers: dict[str, int] = {}
    size = 0
    for cell in (cell for cell in view.outer_cells(track, outputs=True) if cell.output is not None):
        parts.append(tested_of(track, cell))
        choices.append(numbers.setdefault(json.dumps(view.chosen(track, cell)), len(numbers)))
        if (size := size + len(parts[-1].positions)) >= _ENOUGH_PREDICTIONS:
            break
    pool = Pool(track.entry.problem, parts)
    found = flaws(pool, choices)
    faults = []
    cures = []
    if found.slope is not None:
        how = "too close to the base rate" if found.slope > 1 else "too extreme"
        faults.append(
            f"its probabilities are {how} (the calibration slope reaches {found.slope:.1f}, where 1 is right)"
        )
        cures += ["calibration"] * (not method.calibration)
    # A tuned threshold gives the classes that the user asked for.
    if found.missed and not method.threshold:
        faults.append(f"it finds as little as {found.missed[1]:.0%} of the class {quoted(found.missed[0])}")
        cures += ["threshold"] * (len(pool.problem.classes) == 2)
    if not faults:
        return None
    better = "balanced_accuracy" if pool.output.probability is None else "log_loss or brier_score"
    if pool.problem.task.has_several_targets:
        better = pool.problem.task.default_metric
        cures = []
    added = f", or add {' and '.join(cures)} to the method" * bool(cures)
    return (
        f"{metric} sees only the order of the rows, and the model that it chose is poor in other ways: "
        f"{', and '.join(faults)}. Tune on {better} by listing it first in metrics{added}."
    )


def _diagnosed(view: View, track: TrackView, cells: list[OuterCell], warning: str | None) -> TuningRow:
    metric = track.entry.metrics[0]
    count = len(cells)
    tuner = track.track.tuner
    assert tuner is not None
    choices = [[view.params(track, cell.split, n) for n in (cell.candidate or 0, *cell.ties)] for cell in cells]
    ((favourite, times),) = Counter(json.dumps(winner) for winner, *_ in choices).most_common(1)
    splits = [cell.split for cell in cells][: _SPLITS_OF_CANDIDATES if tuner.is_adaptive else 1]
    tried = [candidate for split in splits for candidate in view.proposals(track, split).candidates]
    found = list(edges(track.track.method, track.entry.task, tuner, tried, choices))
    tests = [cell.scores[0][0] for cell in cells if cell.scores and cell.scores[0][0] is not None]
    inner = fmean(cell.inner_score or 0 for cell in cells)
    test = fmean(tests) if tests else None
    optimism = None if test is None else test - inner if METRICS[metric].loss else inner - test
    params = json.loads(favourite)
    setting = as_settings(params) or "the defaults"
    verdict = f"The choice {'was stable' if times >= 0.7 * count >= 2 else 'varied' if times < count else 'was'}: "
    verdict += f"{setting} on {times} of {count} splits. "
    if tuner.is_adaptive and times == 1 < count:
        verdict = f"Each split made its own search, and chose {_spans([winner for winner, *_ in choices])}. "
    if sum(track.track.round_sizes) == 1:
        verdict = f"There was only one candidate: {setting}. "
    space = "range" if tuner.is_adaptive else "grid"
    for edge in found:
        verdict += (
            f"{edge['parameter']} was at the edge of the {space}, {edge['value']:g}, on {edge['splits']} splits: "
        )
        further = " and ".join(f"{value:g}" for value in edge["add"])
        verdict += f"do not widen the {space} under this metric. " if warning else f"add {further}. "
    verdict += _optimism_sentence(metric, inner, test) + f" {warning}" * bool(warning)
    return {
        **track.names,
        "metric": metric,
        "splits": count,
        "most_chosen": params,
        "stability": times / count,
        "edges": [] if warning else found,
        "inner_mean": inner,
        "test_mean": test,
        "optimism": optimism,
        "verdict": verdict,
        "positive": track.entry.positive,
        "poor_choice": warning is not None,
    }


def _spans(winners: list[Params]) -> str:
    parts = []
    for key in winners[0]:
        values = list({json.dumps(winner[key]): winner[key] for winner in winners}.values())
        numeric = len(values) > 1 and all(type(value) in (int, float) for value in values)
        shown = (
            f"from {min(values):.3g} to {max(values):.3g}" if numeric else f"= {' or '.join(map(json.dumps, values))}"
        )
        parts.append(f"{key} {shown}")
    return ", ".join(parts)


def _optimism_sentence(metric: str, inner: float, test: float | None) -> str:
    if test is None:
        return f"No test set has a {metric} to hold the inner one against."
    if not (gap := comparing.gap(inner, test)):
        return f"The inner {metric} equals the test result."
    side = "higher" if gap > 0 else "lower"
    mood = "optimistic" if (gap > 0) != METRICS[metric].loss else "pessimistic"
    return f"The inner {metric} is {side} than the test result by {abs(gap):.2g}, so it is {mood}."
