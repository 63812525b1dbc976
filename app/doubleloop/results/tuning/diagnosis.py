"""Whether the tuning was sound: how stable its choice was, and how narrow its grid and optimistic its score."""

import json
from collections import Counter
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from doubleloop.inference import comparing
from doubleloop.rendering.typeset import sentences
from doubleloop.results.base import ResultTable
from doubleloop.results.inner_scores import members_of
from doubleloop.results.rows import Key, OfMethod, Rows
from doubleloop.results.source import OuterResult
from doubleloop.results.tuning.poor_choice import poor_choice
from doubleloop.results.tuning.tuned import OF_TUNING, TuningOptions, choosing_tracks
from doubleloop.results.tuning.usual_choice import UsualChoice, of_combination
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Params
from doubleloop.tasks import METRICS
from doubleloop.tuning.base import Tuner, as_settings
from doubleloop.tuning.edges import Edge, edges

_SPLITS_OF_CANDIDATES = 20
_STABLE_SHARE = 0.7


class TuningRow(OfMethod):
    """How one method's tuning went: its most frequent choice, stability, grid edges and optimism."""

    metric: str
    # The splits that made a choice.
    splits: int
    # The commonest choice.
    most_chosen: dict[str, Any]
    # The share of the splits that made it.
    stability: float
    # The parameters that most splits put at an end of their values, with further values to try.
    edges: list[Edge]
    # The mean of the winners' inner scores.
    inner_mean: float
    # The mean of their test scores.
    test_mean: float | None
    # How much better the first is than the second.
    optimism: float | None
    # A sentence on what to change, if anything.
    verdict: str
    positive: str | None
    # Whether a ranking metric chose a model whose probabilities or classes are poor.
    poor_choice: bool


def _diagnosis(view: View, options: TuningOptions) -> Rows:
    options.check(view)

    def keyed(after: Key) -> Iterator[tuple[Key, TuningRow]]:
        for track in choosing_tracks(view, after):
            fitted = [cell for cell in view.outer_cells(track) if cell.scores and cell.inner_score is not None]
            scored = [cell for cell in fitted if _first_score(cell) is not None]
            if fitted:
                yield track.key, _row(view, track, scored or fitted)

    return Rows(TuningRow, keyed)


def _first_score(cell: OuterResult) -> float | None:
    return cell.scores[0][0] if cell.scores else None


def _row(view: View, track: TrackView, cells: list[OuterResult]) -> TuningRow:
    metric = track.entry.metrics[0]
    warning = poor_choice(view, track)
    tuner = track.track.tuner
    if tuner:
        usual = _of_search(view, track, tuner, cells, may_widen=warning is None)
    else:
        usual = of_combination([cell.params for cell in cells if cell.params])

    tests = [score for cell in cells if (score := _first_score(cell)) is not None]
    inner = fmean(cell.inner_score for cell in cells if cell.inner_score is not None)
    test = fmean(tests) if tests else None
    optimism = None
    if test is not None:
        optimism = test - inner if METRICS[metric].loss else inner - test

    verdict = sentences(
        usual.verdict,
        _on_optimism(metric, inner, test),
        warning,
        "Cells failed, so not every candidate had its chance." if _has_failures(view, track) else None,
    )
    return {
        **track.names,
        "metric": metric,
        "splits": len(cells),
        "most_chosen": usual.params,
        "stability": usual.stability,
        "edges": [] if warning else usual.edges,
        "inner_mean": inner,
        "test_mean": test,
        "optimism": optimism,
        "verdict": verdict or "",
        "positive": track.entry.positive,
        "poor_choice": warning is not None,
    }


def _has_failures(view: View, track: TrackView) -> bool:
    return any(view.source.has_failures(each) for each in (track, *members_of(track).values()))


def _of_search(view: View, track: TrackView, tuner: Tuner, cells: list[OuterResult], *, may_widen: bool) -> UsualChoice:
    # For each split: the parameters of the winner, and then of those that tied with it.
    choices = [[view.params(track, cell.split, each) for each in (cell.candidate or 0, *cell.ties)] for cell in cells]
    winners = [choice[0] for choice in choices]
    ((favourite, times),) = Counter(map(json.dumps, winners)).most_common(1)
    searched = cells[:_SPLITS_OF_CANDIDATES] if tuner.is_adaptive else cells[:1]
    tried = [candidate for cell in searched for candidate in view.source.proposals(track, cell.split).candidates]
    at_edges = list(edges(track.spec, track.entry.task, tuner, tried, choices))
    verdict = sentences(
        _on_stability(track, tuner, winners, json.loads(favourite), times),
        *(_on_edge(edge, tuner, may_widen=may_widen) for edge in at_edges),
    )
    return UsualChoice(json.loads(favourite), times / len(cells), verdict or "", at_edges)


def _on_stability(track: TrackView, tuner: Tuner, winners: list[Params], favourite: Params, times: int) -> str:
    setting = as_settings(favourite) or "the defaults"
    splits = len(winners)
    if sum(track.track.round_sizes) == 1:
        return f"There was only one candidate: {setting}."
    if tuner.is_adaptive and times == 1 and splits > 1:
        return f"Each split made its own search, and chose {_spans(winners)}."
    outcome = "varied" if times < splits else "was"
    if times >= _STABLE_SHARE * splits and splits > 2:
        outcome = "was stable"
    return f"The choice {outcome}: {setting} on {times} of {splits} splits."


def _on_edge(edge: Edge, tuner: Tuner, *, may_widen: bool) -> str:
    space = "range" if tuner.is_adaptive else "grid"
    further = " and ".join(f"{value:g}" for value in edge["add"])
    advice = f"add {further}" if may_widen else f"do not widen the {space} under this metric"
    return (
        f"{edge['parameter']} was at the edge of the {space}, {edge['value']:g}, on {edge['splits']} splits: {advice}."
    )


def _spans(winners: list[Params]) -> str:
    """For each parameter: the range of its winning values, or a list of them."""
    parts = []
    for name in winners[0]:
        values = list({json.dumps(winner[name]): winner[name] for winner in winners}.values())
        if len(values) > 1 and all(type(value) in (int, float) for value in values):
            parts.append(f"{name} from {min(values):.3g} to {max(values):.3g}")
        else:
            parts.append(f"{name} = {' or '.join(map(json.dumps, values))}")
    return ", ".join(parts)


def _on_optimism(metric: str, inner: float, test: float | None) -> str:
    if test is None:
        return f"No test set has a {metric} to hold the inner one against."
    gap = comparing.gap(inner, test)
    if not gap:
        return f"The inner {metric} equals the test result."
    side = "higher" if gap > 0 else "lower"
    looks_better = gap < 0 if METRICS[metric].loss else gap > 0
    mood = "optimistic" if looks_better else "pessimistic"
    return f"The inner {metric} is {side} than the test result by {abs(gap):.2g}, so it is {mood}."


DIAGNOSIS = ResultTable(
    id="tuning",
    title="Whether the tuning was sound",
    description="For each tuned method: how stable the choice was, edges of the grid, and the inner score's optimism.",
    row_types=(TuningRow,),
    options=TuningOptions,
    heeds=OF_TUNING,
    build=_diagnosis,
)
