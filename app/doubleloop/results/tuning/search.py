"""The panels of the tuning plot for a search in rounds, where each split tried candidates of its own."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from doubleloop.rendering.figures import COLOURS, jitter, label_ticks, metric_label
from doubleloop.results.tuning.surface import tick_labels
from doubleloop.results.view import TrackView, View
from doubleloop.tasks import METRICS
from doubleloop.tuning.base import Tuner

_MOST_SPLITS = 50
_PARAMETERS_SHOWN = 2


@dataclass(frozen=True)
class Tried:
    """One candidate's mean inner score on one split."""

    split: int
    round: int
    resource: int | None
    params: dict[str, Any]
    mean: float
    chosen: bool


@dataclass(frozen=True)
class Search:
    """What each split tried, to be drawn against one parameter and its values, or with None against the rounds."""

    title: str
    metric: str
    loss: bool
    tried: Sequence[Tried]
    parameter: str | None
    space: Any


def searches_of(view: View, track: TrackView, tuner: Tuner) -> list[Search]:
    """A panel against the rounds, and one against each of the first two parameters. None without scores."""
    winners = {cell.split: cell.candidate for cell in view.outer_cells(track)}
    splits = [facts.split for facts in track.entry.facts if facts.split in view.splits]
    tried = []
    for split in splits[:_MOST_SPLITS]:
        for candidate, mean in view.source.candidate_means(track, range(split, split + 1)).items():
            proposals = view.source.proposals(track, split, candidate)
            number = proposals.round_numbers[candidate]
            resource = proposals.rounds[number].resource
            tried.append(
                Tried(split, number, resource, proposals.candidates[candidate], mean, winners.get(split) == candidate)
            )
    if not tried:
        return []
    metric = track.entry.metrics[0]
    (space,) = tuner.spaces()
    varied = [name for name, values in space.items() if isinstance(values, dict) or len(values) > 1]
    search = partial(Search, track.title, metric, METRICS[metric].loss, tried)
    return [search(None, None), *(search(name, space[name]) for name in varied[:_PARAMETERS_SHOWN])]


def draw_search(axes: Axes, search: Search) -> None:
    """Draw a point for each candidate on each split, with a ring round the winners."""
    tried = search.tried
    means = np.array([each.mean for each in tried])
    rounds = np.array([each.round for each in tried])
    chosen = np.array([each.chosen for each in tried])
    spread = jitter(len(tried))
    if search.parameter is None:
        x = rounds + spread
        _draw_rounds(axes, search)
    elif isinstance(search.space, list):
        names = list(map(json.dumps, search.space))
        x = np.array([names.index(json.dumps(each.params[search.parameter])) for each in tried]) + spread
        label_ticks(axes, "x", tick_labels(search.space))
    else:
        x = np.array([each.params[search.parameter] for each in tried])
        if search.space["log"]:
            # The usual labels are mathematical text, which these plots never parse.
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}")
            axes.xaxis.set_minor_formatter(lambda value, _: f"{value:g}" if x.max() < 10 * x.min() else "")
    top = max(rounds.max(), 1)
    axes.scatter(x, means, s=11, c=rounds, cmap="Blues", vmin=-0.6 * top, vmax=top, linewidths=0)
    axes.scatter(x[chosen], means[chosen], s=42, facecolors="none", edgecolors=COLOURS[3], linewidths=1.1, zorder=3)
    axes.set_ylabel(f"inner {metric_label(search.metric, None)}")
    if search.parameter:
        axes.set_xlabel(search.parameter)


def _draw_rounds(axes: Axes, search: Search) -> None:
    better = min if search.loss else max
    resources = {each.round: each.resource for each in search.tried}
    has_resource = resources[min(resources)] is not None
    for _, of_split in groupby(sorted(search.tried, key=attrgetter("split", "round")), attrgetter("split")):
        rounds = groupby(of_split, attrgetter("round"))
        best = {number: better(each.mean for each in of_round) for number, of_round in rounds}
        # Scores with different resources are not rivals.
        line = list(best.values() if has_resource else accumulate(best.values(), better))
        axes.plot(list(best), line, color=COLOURS[6], linewidth=0.6, zorder=1)
    labels = [
        f"{number} ({resources.get(number)})" if has_resource else str(number) for number in range(max(resources) + 1)
    ]
    label_ticks(axes, "x", labels)
    axes.set_xlabel("round (resource)" if has_resource else "round")
