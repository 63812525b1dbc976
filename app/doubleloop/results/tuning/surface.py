"""A panel of the tuning plot for a search in which every split tried the same candidates."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.arrays import Array, Floats
from doubleloop.errors import Invalid
from doubleloop.rendering.figures import COLOURS, label_ticks
from doubleloop.results.tuning.tuned import tuned_parameters
from doubleloop.results.view import TrackView, View
from doubleloop.spec.base import Params
from doubleloop.tasks import METRICS

_MOST_VALUES = 500
# Stands for a parameter that a candidate does not have.
_ABSENT = "-"


@dataclass(frozen=True)
class Surface:
    """The mean inner scores of candidates that every split tried, and how many splits chose each."""

    title: str
    metric: str
    loss: bool
    # One or two parameters, each with its values. The arrays are the second's values by the first's.
    axes: dict[str, list[Any]]
    means: Floats
    chosen: Array
    # Whether further parameters are at their best in each cell.
    is_profile: bool


def surface_of(view: View, track: TrackView, candidates: list[Params]) -> Surface | None:
    """The mean inner scores over the one or two parameters that have the most values. None if there are no scores."""
    means = view.source.candidate_means(track, view.splits)
    tried = {name: _distinct_values(candidates, name) for name in tuned_parameters([track])}
    if not means or not tried:
        return None
    varied = sorted((name for name in tried if len(tried[name]) > 1), key=lambda name: -len(tried[name]))
    axes = {name: tried[name] for name in varied[:2] or list(tried)[:1]}
    sizes = [len(values) for values in axes.values()]
    if max(sizes) > _MOST_VALUES:
        raise Invalid.at("kind", f"This plot holds at most {_MOST_VALUES} values of a parameter. Fetch /cv-scores.")
    shape = (sizes[1] if len(sizes) == 2 else 1, sizes[0])

    metric = track.entry.metrics[0]
    better = np.fmin if METRICS[metric].loss else np.fmax
    grid = np.full(shape, np.nan)
    for candidate, mean in means.items():
        place = _place(candidates[candidate], axes)
        grid[place] = better(grid[place], mean)
    chosen = np.zeros(shape, int)
    for cell in view.outer_cells(track):
        if cell.candidate is not None:
            chosen[_place(candidates[cell.candidate], axes)] += 1
    return Surface(track.title, metric, METRICS[metric].loss, axes, grid, chosen, len(varied) > 2)


def _distinct_values(candidates: list[Params], name: str) -> list[Any]:
    """A parameter's values: the numbers in rising order, and then the others."""
    values = (candidate.get(name, _ABSENT) for candidate in candidates)
    distinct = {json.dumps(value): value for value in values}.values()
    return sorted(distinct, key=lambda value: value if type(value) in (int, float) else np.inf)


def _place(candidate: Params, axes: dict[str, list[Any]]) -> tuple[int, int]:
    """The line and the column of a candidate in the grid."""
    # By repr, because 1, 1.0 and True are different parameters but equal values.
    positions = [
        [repr(value) for value in values].index(repr(candidate.get(name, _ABSENT))) for name, values in axes.items()
    ]
    return positions[1] if len(positions) == 2 else 0, positions[0]


def tick_labels(values: Sequence[Any]) -> list[str]:
    """A parameter's values as an axis shows them."""
    return [value if isinstance(value, str) else json.dumps(value) for value in values]


def draw_surface(figure: Figure, axes: Axes, surface: Surface) -> None:
    """Draw a line for one parameter or a heat map for two, with how many splits chose each place."""
    label = f"inner {surface.metric.replace('_', ' ')}"
    if surface.is_profile:
        label += "\n(best over other parameters)"
    for which, (name, values) in zip("xy", surface.axes.items(), strict=False):
        label_ticks(axes, which, tick_labels(values))
        getattr(axes, f"set_{which}label")(name)
    if len(surface.axes) == 1:
        axes.plot(surface.means[0], color=COLOURS[0], marker=".")
        axes.set_ylabel(label)
        axes.margins(y=0.1)
        axes.set_xlim(-0.5, surface.means.shape[1] - 0.5)
    else:
        image = axes.imshow(
            surface.means, cmap="cividis_r" if surface.loss else "cividis", origin="lower", aspect="auto"
        )
        figure.colorbar(image, ax=axes, label=label)
    for y, x in np.argwhere(surface.chosen).tolist():
        ring = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": "black"}
        height = surface.means[0, x] if len(surface.axes) == 1 else y
        axes.text(x, height, str(surface.chosen[y, x]), ha="center", va="center", fontsize=8, bbox=ring)
