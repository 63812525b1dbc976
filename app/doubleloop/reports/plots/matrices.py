"""Plots of grids: the tuning surface, and the confusion matrix."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.arrays import Array, Floats
from doubleloop.reports.plots.figures import ALERT, COLOURS, panel_grid, wrapped
from doubleloop.reports.rows import ConfusionRow

_MOST_WRITTEN = 150


@dataclass(frozen=True)
class Surface:
    title: str
    metric: str
    loss: bool
    # One or two parameters, each with its values. The arrays are the second's values by the first's.
    axes: dict[str, list[Any]]
    means: Floats
    chosen: Array
    # Whether further parameters are at their best in each cell.
    is_profile: bool


def _ticks(axes: Axes, which: str, labels: Sequence[str]) -> None:
    step = 1 + len(labels) // 16
    shown = [wrapped(label, 14, 2) for label in labels[::step]]
    crowded = which == "x" and sum(map(len, shown)) + len(shown) > 34
    style: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    getattr(axes, f"set_{which}ticks")(range(0, len(labels), step), shown, fontsize=8, **style)


def draw_surfaces(figure: Figure, surfaces: Sequence[Surface]) -> None:
    for axes, surface in zip(panel_grid(figure, [s.title for s in surfaces], 3.7, 3.0), surfaces, strict=True):
        label = f"inner {surface.metric.replace('_', ' ')}" + "\n(best over other parameters)" * surface.is_profile
        for which, (name, values) in zip("xy", surface.axes.items(), strict=False):
            _ticks(axes, which, [value if isinstance(value, str) else json.dumps(value) for value in values])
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
    gaps = "\nGaps: not tried, unfinished or failed." * any(np.isnan(surface.means).any() for surface in surfaces)
    figure.supxlabel(f"Mean over splits and folds. Circles: how many splits chose that.{gaps}", fontsize=8)


def draw_confusion(figure: Figure, rows: Sequence[ConfusionRow]) -> None:
    titles = [": ".join(filter(None, (row["dataset"], row["method"], row["label"]))) for row in rows]
    methods = len({row["method"] for row in rows})
    aligned = 2 <= methods <= 4 and not rows[0]["label"]
    side = min(2.0 + 0.28 * max(len(row["labels"]) for row in rows), 6)
    for axes, row in zip(panel_grid(figure, titles, side, side, columns=methods if aligned else 0), rows, strict=True):
        counts = np.array(row["matrix"])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        if not row["splits"]:
            axes.text(0.5, 0.5, "no results", transform=axes.transAxes, ha="center", va="center", color=ALERT)
        for (y, x), count in np.ndenumerate(counts) if row["splits"] and counts.size <= _MOST_WRITTEN else ():
            colour = "white" if shares[y, x] > 0.55 else "black"
            text = f"{count:.1f}".removesuffix(".0")
            axes.text(x, y, text, ha="center", va="center", fontsize=9 if len(counts) < 7 else 7, color=colour)
        for which in "xy":
            _ticks(axes, which, row["labels"])
        axes.set(xlabel="predicted", ylabel="true")
        if 0 < row["splits"] < row["planned_splits"]:
            axes.set_xlabel(f"predicted ({row['splits']} of {row['planned_splits']} splits)", color=ALERT)
    counted = "Counts test predictions: a row that two splits test counts twice."
    if rows[0]["counts"] == "origins":
        counted = "Counts origins: each is shared out among its test predictions."
    figure.supxlabel(f"{counted}\nShade: share of the true class.", fontsize=8)
