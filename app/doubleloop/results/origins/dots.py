"""The plot of each method's score in each origin or group."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from doubleloop.errors import Invalid, quoted
from doubleloop.rendering.figures import COLOURS, metric_label, panel_grid, wrapped
from doubleloop.results.base import OF_SCORES, Plot
from doubleloop.results.drawing import Drawing, datasets_left_out, rows_by_dataset
from doubleloop.results.options import GroupOptions
from doubleloop.results.origins.group_scores import GroupScoreRow, group_scores
from doubleloop.results.view import View
from doubleloop.tasks import METRICS

MOST_GROUP_SCORES = 480
_MARKERS = "osD^vPX"


def _origins(view: View, options: GroupOptions) -> Drawing:
    table = group_scores(view.narrowed_to_one_metric(), options, with_intervals=False)
    by_dataset = rows_by_dataset(table, "scores by origin", MOST_GROUP_SCORES)
    rows = [row for of_dataset in by_dataset.values() for row in of_dataset]
    if all(row["pooled"] is None for row in rows):
        raise Invalid.at("kind", f"No group has a {rows[0]['metric']} of its own. {rows[0]['reason']}")
    grouping = f"the column {quoted(options.by)}" if options.by else "origins"
    return Drawing(
        partial(_draw, by_dataset=by_dataset), datasets_left_out(view, by_dataset, f"{grouping} or of results")
    )


def _draw(figure: Figure, by_dataset: Mapping[str, Sequence[GroupScoreRow]]) -> None:
    most_groups = max(len({row["group"] for row in rows}) for rows in by_dataset.values())
    grid = panel_grid(figure, list(by_dataset), 4.2, 1.5 + 0.25 * most_groups)
    legend: dict[str, Line2D] = {}
    for axes, rows in zip(grid, by_dataset.values(), strict=True):
        legend |= _draw_panel(axes, rows)
    figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=2, frameon=False)


def _draw_panel(axes: Axes, rows: Sequence[GroupScoreRow]) -> dict[str, Line2D]:
    """Draw one dataset's scores, and give the marks by their labels for the legend."""
    sizes = {row["group"]: row["rows"] for row in rows}
    line_of = {group: line for line, group in enumerate(sizes)}
    methods = dict.fromkeys(row["method"] for row in rows)
    # Only a ranking is harmed by pooling the scores of different fits.
    by_split = METRICS[rows[0]["metric"]].is_ranking
    legend = {}
    for index, method in enumerate(methods):
        style: dict[str, Any] = {"marker": _MARKERS[index % len(_MARKERS)], "color": COLOURS[index % len(COLOURS)]}
        of_method = [row for row in rows if row["method"] == method]
        offset = 0.5 * ((index + 0.5) / len(methods) - 0.5)
        heights = [line_of[row["group"]] + offset for row in of_method]
        pooled = np.array([row["pooled"] for row in of_method], float)
        values = np.array([row["mean"] for row in of_method], float) if by_split else pooled
        legend[wrapped(method, 30, 1)] = axes.plot(values, heights, linestyle="", alpha=0.85, **style)[0]
        only_pooled = np.where(np.isnan(values), pooled, np.nan)
        if not np.isnan(only_pooled).all():
            hollow = axes.plot(only_pooled, heights, linestyle="", markerfacecolor="white", **style)[0]
            legend[f"{wrapped(method, 20, 1)}, fits pooled"] = hollow
    labels = [f"{wrapped(group or '(missing)', 22, 1)} ({size})" for group, size in sizes.items()]
    axes.set_yticks(range(len(sizes)), labels)
    axes.set(ylim=(len(sizes) - 0.5, -0.5), ylabel=f"{wrapped(rows[0]['column'], 20, 1)} (rows)")
    statistic = "mean" if by_split and any(row["splits"] for row in rows) else "pooled"
    axes.set_xlabel(f"{statistic} test {metric_label(rows[0]['metric'], rows[0]['positive'])}")
    axes.grid()
    return legend


ORIGINS = Plot(
    id="origins",
    title="Scores by origin or group",
    description="Each origin's pooled score, or for AUC and average precision its mean over the splits.",
    options=GroupOptions,
    heeds=OF_SCORES,
    suits_cohorts=True,
    build=_origins,
)
