"""Gather the panels of the tuning plot."""

import json
from typing import Any

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.reports.plots.tuning import Search, Surface, Tried
from doubleloop.services.results.view import TrackView, View
from doubleloop.spec.base import Params
from doubleloop.tasks import METRICS

_MOST_VALUES = 500
_MOST_SPLITS = 50
_PARAMETERS_SHOWN = 2


def tuning_panels(view: View, track: TrackView) -> list[Surface | Search]:
    """One surface where all splits tried the same candidates; otherwise the rounds, and the first two parameters."""
    tuner = track.track.tuner
    assert tuner is not None
    if fixed := track.track.fixed_proposals:
        return [surface] if (surface := _surface(view, track, fixed.candidates, tuner.parameters())) else []
    winners = {cell.split: cell.candidate for cell in view.outer_cells(track)}
    tried: list[Tried] = []
    for split in [facts.split for facts in track.entry.facts if view.filters.split in (None, facts.split)][
        :_MOST_SPLITS
    ]:
        for number, mean in view.candidate_means(track, split).items():
            proposals = view.proposals(track, split, number)
            round = proposals.round_numbers[number]
            chosen = winners.get(split) == number
            resource = proposals.rounds[round].resource
            tried.append(Tried(split, round, resource, proposals.candidates[number], mean, chosen))
    title = f"{track.entry.name}: {track.names['method']}"
    metric = track.entry.metrics[0]
    (space,) = tuner.spaces()
    varied = [key for key, values in space.items() if isinstance(values, dict) or len(values) > 1]
    against = [None, *varied[:_PARAMETERS_SHOWN]] if tried else []
    return [Search(title, metric, METRICS[metric].loss, tried, key, space.get(key or "")) for key in against]


def _surface(view: View, track: TrackView, candidates: list[Params], keys: list[str]) -> Surface | None:
    metric = track.entry.metrics[0]
    means = view.candidate_means(track)
    if not means:
        return None
    tried: dict[str, list[Any]] = {}
    for key in keys:
        values = {json.dumps(each.get(key, "-")): each.get(key, "-") for each in candidates}.values()
        tried[key] = sorted(values, key=lambda value: value if type(value) in (int, float) else np.inf)
    varied = sorted((key for key in tried if len(tried[key]) > 1), key=lambda key: -len(tried[key])) or list(tried)[:1]
    if not varied:
        return None
    axes = {key: tried[key] for key in varied[:2]}
    shape = (1, *map(len, axes.values()))[:0:-1] if len(axes) == 2 else (1, len(axes[varied[0]]))
    if max(shape) > _MOST_VALUES:
        raise Invalid.at("kind", f"This plot holds at most {_MOST_VALUES} values of a parameter. Fetch /cv-scores.")

    def place(candidate: int) -> tuple[int, int]:
        x, y, *_ = (
            *(list(map(repr, values)).index(repr(candidates[candidate].get(key, "-"))) for key, values in axes.items()),
            0,
        )
        return y, x

    grid = np.full(shape, np.nan)
    chosen = np.zeros(shape, int)
    better = np.fmin if METRICS[metric].loss else np.fmax
    for candidate, mean in means.items():
        grid[place(candidate)] = better(grid[place(candidate)], mean)
    for cell in view.outer_cells(track):
        if cell.candidate is not None:
            chosen[place(cell.candidate)] += 1
    title = f"{track.entry.name}: {track.names['method']}"
    return Surface(title, metric, METRICS[metric].loss, axes, grid, chosen, len(varied) > 2)
