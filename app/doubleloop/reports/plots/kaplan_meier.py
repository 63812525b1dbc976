"""Kaplan-Meier curves by predicted risk, above the numbers at risk."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doubleloop.inference.risk_groups import GROUPS, RiskGroup
from doubleloop.reports.plots.figures import COLOURS, DASHES, panel_grid, wrapped

_COLOURS = dict(zip(GROUPS, (COLOURS[0], COLOURS[6], COLOURS[3]), strict=True))
# The height of a line of numbers, in units of the chance.
_LINE = 0.075


def draw_kaplan_meier(figure: Figure, panels: Mapping[tuple[str, str], Mapping[str, RiskGroup]]) -> None:
    """One panel for each title and name of the time column."""
    grid = panel_grid(figure, [title for title, _ in panels], 3.6, 4.1)
    for axes, ((_, time), groups) in zip(grid, panels.items(), strict=True):
        _draw(axes, groups)
        axes.set(xlabel=wrapped(time, 40, 1), ylabel="share without an event")
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), fontsize=8, frameon=False)
    figure.supxlabel("Test rows in thirds by predicted risk. Below the curves: the rows still at risk.", fontsize=8)


def _draw(axes: Axes, groups: Mapping[str, RiskGroup]) -> None:
    last = max(group.times[-1] for group in groups.values()) or 1
    ticks = [tick for tick in MaxNLocator(5).tick_values(0, last) if tick <= last]
    for line, (name, group) in enumerate(groups.items(), 1):
        label = f"{name} risk: {group.events:,} events in {len(group.followed):,} rows"
        style = {"color": _COLOURS[name], "linestyle": DASHES[GROUPS.index(name)], "label": label}
        axes.plot(np.append(0, group.times), np.append(1, group.surviving), drawstyle="steps-post", **style)  # type: ignore[arg-type]
        for tick in ticks:
            count = f"{np.sum(group.followed >= tick):,}"
            axes.text(tick, -_LINE * line, count, color=_COLOURS[name], ha="center", va="center", fontsize=8)
    axes.axhline(0, color="#AAAAAA", linewidth=0.8)
    axes.set(xlim=(-0.07 * last, 1.05 * last), xticks=ticks)
    axes.set(ylim=(-_LINE * (len(groups) + 0.8), 1.02), yticks=np.linspace(0, 1, 6))
