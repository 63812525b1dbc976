"""Inner scores: as a surface over a grid, or as the course of a search in rounds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.arrays import Array, Floats
from doubleloop.reports.plots.figures import COLOURS, label_ticks, panel_grid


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


def draw_tuning(figure: Figure, panels: Sequence[Surface | Search]) -> None:
    """One panel each."""
    for axes, panel in zip(panel_grid(figure, [panel.title for panel in panels], 3.7, 3.0), panels, strict=True):
        if isinstance(panel, Surface):
            _draw_surface(figure, axes, panel)
        else:
            _draw_search(axes, panel)
    surfaces = [panel for panel in panels if isinstance(panel, Surface)]
    notes = []
    if surfaces:
        notes.append("Mean over splits and folds. Circles with a number: how many splits chose that.")
        notes += ["Gaps: not tried, unfinished or failed."] * any(np.isnan(each.means).any() for each in surfaces)
    if len(surfaces) < len(panels):
        notes.append("Points: a candidate on one split, darker in later rounds. Rings: chosen. Lines: a split's best.")
    figure.supxlabel("\n".join(notes), fontsize=8)


def _shown(values: Sequence[Any]) -> list[str]:
    return [value if isinstance(value, str) else json.dumps(value) for value in values]


def _draw_surface(figure: Figure, axes: Axes, surface: Surface) -> None:
    label = f"inner {surface.metric.replace('_', ' ')}" + "\n(best over other parameters)" * surface.is_profile
    for which, (name, values) in zip("xy", surface.axes.items(), strict=False):
        label_ticks(axes, which, _shown(values))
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


def _draw_search(axes: Axes, search: Search) -> None:
    tried = search.tried
    means, rounds, chosen = (np.array([getattr(each, name) for each in tried]) for name in ("mean", "round", "chosen"))
    # The golden ratio spreads the points of one place evenly, and the same way every time.
    spread = 0.4 * ((np.arange(len(tried)) * 0.618034) % 1 - 0.5)
    if search.parameter is None:
        x = rounds + spread
        _draw_rounds(axes, search)
    elif isinstance(search.space, list):
        names = list(map(json.dumps, search.space))
        x = np.array([names.index(json.dumps(each.params[search.parameter])) for each in tried]) + spread
        label_ticks(axes, "x", _shown(search.space))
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
    axes.set_ylabel(f"inner {search.metric.replace('_', ' ')}" + "\nlower is better" * search.loss)
    if search.parameter:
        axes.set_xlabel(search.parameter)


def _draw_rounds(axes: Axes, search: Search) -> None:
    better = min if search.loss else max
    resources = {each.round: each.resource for each in search.tried}
    has_resource = resources[min(resources)] is not None
    for _, own in groupby(sorted(search.tried, key=lambda each: (each.split, each.round)), lambda each: each.split):
        best = {number: better(each.mean for each in same) for number, same in groupby(own, lambda each: each.round)}
        # Scores with different resources are not rivals.
        line = list(best.values() if has_resource else accumulate(best.values(), better))
        axes.plot(list(best), line, color=COLOURS[6], linewidth=0.6, zorder=1)
    labels = [
        f"{number} ({resources.get(number)})" if has_resource else str(number) for number in range(max(resources) + 1)
    ]
    label_ticks(axes, "x", labels)
    axes.set_xlabel("round (resource)" if has_resource else "round")
