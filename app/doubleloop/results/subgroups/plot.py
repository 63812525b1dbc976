"""The subgroups' figures with their intervals: a panel for each figure, and a line for each group."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.learners.catalogue import is_baseline
from doubleloop.rendering.figures import COLOURS, legend_label, panel_grid, wrapped
from doubleloop.results.base import Plot
from doubleloop.results.drawing import Drawing, check_count
from doubleloop.results.subgroups.figures import title_of
from doubleloop.results.subgroups.table import SubgroupOptions, SubgroupRow, subgroup_rows
from doubleloop.results.view import View

_MOST_LINES = 60
_MOST_METHODS = 12
# Beside the first metric: one figure of calibration, and the rates that do not depend on a group's prevalence.
_FURTHER = ("observed_expected", "sensitivity", "specificity")


def main_figures(rows: Sequence[SubgroupRow]) -> list[str]:
    """The few of these rows' metrics that a plot or a paper's table shows."""
    metrics = list(dict.fromkeys(row["metric"] for row in rows))
    return list(dict.fromkeys([*metrics[:1], *(metric for metric in _FURTHER if metric in metrics)]))


def group_name(view: View, column: str, group: str | None) -> str:
    """A group in the study's words."""
    return "not known" if group is None else view.words.value(column, group)


def group_label(view: View, row: SubgroupRow) -> str:
    """A row's column and group in the study's words, as in "Sex: Women"."""
    return f"{view.words.name(row['column'])}: {group_name(view, row['column'], row['group'])}"


def _subgroups(view: View, options: SubgroupOptions) -> Drawing:
    dummies = {method.name for method in view.methods if is_baseline(method) and not view.filters.method}
    rows = [row for row in subgroup_rows(view, options).as_list() if row["method"] not in dummies]

    def line_of(row: SubgroupRow) -> str:
        dataset = f"{row['dataset']}, " if len(view.entries) > 1 else ""
        size = f"n = {row['rows']:,}, small" if row["small"] else f"n = {row['rows']:,}"
        return f"{wrapped(dataset + group_label(view, row), 40, 1)} ({size})"

    lines = list(dict.fromkeys(map(line_of, rows)))
    methods = list(dict.fromkeys(row["method"] for row in rows))
    check_count(len(lines), _MOST_LINES, "groups with test predictions")
    check_count(len(methods), _MOST_METHODS, "methods")
    metrics = main_figures(rows)

    def draw(figure: Figure) -> None:
        height = 0.9 + len(lines) * (0.2 + 0.07 * len(methods))
        width = 1.45 if len(metrics) > 2 else 2.4
        panels = panel_grid(figure, list(map(title_of, metrics)), width, height, labels=lines, columns=len(metrics))
        for axes, metric in zip(panels, metrics, strict=True):
            axes.grid(axis="x")
            axes.locator_params(axis="x", nbins=4)
            if metric == "observed_expected":
                axes.axvline(1, color="black", linewidth=0.7)
            for row in (row for row in rows if row["metric"] == metric):
                index = methods.index(row["method"])
                place = lines.index(line_of(row)) + 0.7 * ((index + 0.5) / len(methods) - 0.5)
                _draw_figure(axes, row, place, index)
        if len(methods) > 1:
            for index, method in enumerate(methods):
                panels[-1].plot([], [], _marker(index), color=_colour(index), markersize=4, label=legend_label(method))
            panels[-1].legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)
            figure.set_figwidth(figure.get_figwidth() + 1.6)
        figure.supxlabel("Lines: 95% intervals. Open marks: the groups that the others are compared with.", fontsize=8)

    return Drawing(draw)


def _colour(method: int) -> str:
    return COLOURS[method % len(COLOURS)]


def _marker(method: int) -> str:
    return "os"[method // len(COLOURS)]


def _draw_figure(axes: Axes, row: SubgroupRow, place: float, method: int) -> None:
    colour = _colour(method)
    if row["ci_low"] is not None and row["ci_high"] is not None:
        axes.hlines(place, row["ci_low"], row["ci_high"], color=colour, linewidth=1.2)
    if row["value"] is not None:
        face_colour = "white" if row["group"] == row["reference"] else colour
        axes.plot(row["value"], place, _marker(method), color=colour, markerfacecolor=face_colour, markersize=4.5)


SUBGROUPS_PLOT = Plot(
    id="subgroups",
    title="Subgroups",
    description="The main figures in each subgroup, with their intervals.",
    options=SubgroupOptions,
    heeds=("method", "split", "metric"),
    suits_cohorts=True,
    build=_subgroups,
)
