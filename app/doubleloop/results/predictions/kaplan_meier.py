"""Kaplan-Meier curves or cumulative incidences by predicted risk, above the numbers at risk."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from doubleloop.inference.risk_groups import GROUPS, RiskGroup, risk_groups
from doubleloop.learners.catalogue import is_baseline
from doubleloop.rendering.figures import COLOURS, DASHES, panel_grid, wrapped
from doubleloop.results.base import Plot
from doubleloop.results.drawing import MOST_PANELS, Drawing, check_count, datasets_left_out, left_out
from doubleloop.results.options import Options
from doubleloop.results.view import View

_COLOURS = dict(zip(GROUPS, (COLOURS[0], COLOURS[6], COLOURS[3]), strict=True))

# The height of a line of numbers, as a share of the axis.
_LINE = 0.075


def _why_no_times(view: View) -> str | None:
    if any(entry.problem.times is not None for entry in view.entries):
        return None
    return "There are no methods that predict a time to an event to plot."


def _kaplan_meier(view: View, options: Options) -> Drawing:
    tracks = [track for track in view.tracks() if track.entry.problem.times is not None]
    if not view.source.is_cohort:
        tracks = [track for track in tracks if not is_baseline(track.spec)]
    check_count(len(tracks), MOST_PANELS, "methods that predict a time to an event")
    panels = {}
    lacking = []
    for track in tracks:
        pool = view.pool(track)
        if pool.parts:
            panels[track.title, track.entry.spec.time or ""] = risk_groups(pool)
        else:
            lacking.append(track.title)
    check_count(len(panels), MOST_PANELS, "test predictions")
    notes = left_out(lacking, "results") + datasets_left_out(view, {track.entry.name for track in tracks}, "times")
    return Drawing(partial(draw_kaplan_meier, panels=panels), notes)


def draw_kaplan_meier(figure: Figure, panels: Mapping[tuple[str, str], Mapping[str, RiskGroup]]) -> None:
    """Draw the panels, each of which is keyed by its title and the name of its time column."""
    grid = panel_grid(figure, [title for title, _ in panels], 3.6, 4.1)
    for axes, ((_, time), groups) in zip(grid, panels.items(), strict=True):
        _draw(axes, groups)
        axes.set(xlabel=wrapped(time, 40, 1))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), fontsize=8, frameon=False)
    figure.supxlabel("Test rows in thirds by predicted risk. Below the curves: the rows still at risk.", fontsize=8)


def _draw(axes: Axes, groups: Mapping[str, RiskGroup]) -> None:
    last = max(group.times[-1] for group in groups.values()) or 1
    first = min(group.entries.min() for group in groups.values())
    span = last - first
    ticks = [tick for tick in MaxNLocator(5).tick_values(first, last) if first <= tick <= last]
    rises = any(group.has_competing for group in groups.values())
    # An incidence may stay far below 1.
    highest = max(1 - group.surviving[-1] for group in groups.values()) if rises else 1
    levels = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, min(highest, 1) or 1)
    spacing = _LINE * levels[-1]
    for line, (name, group) in enumerate(groups.items(), 1):
        label = f"{name} risk: {group.events:,} events in {len(group.y):,} rows"
        style = {"color": _COLOURS[name], "linestyle": DASHES[GROUPS.index(name)], "label": label}
        surviving = np.append(1, group.surviving)
        times = np.append(group.entries.min(), group.times)
        axes.plot(times, 1 - surviving if rises else surviving, drawstyle="steps-post", **style)  # type: ignore[arg-type]
        for tick in ticks:
            count = f"{group.at_risk(tick):,}"
            axes.text(tick, -spacing * line, count, color=_COLOURS[name], ha="center", va="center", fontsize=8)
    axes.axhline(0, color="#AAAAAA", linewidth=0.8)
    axes.set(xlim=(first - 0.07 * span, last + 0.05 * span), xticks=ticks)
    axes.set(ylim=(-spacing * (len(groups) + 0.8), 1.02 * levels[-1]), yticks=levels)
    axes.set(ylabel="cumulative incidence" if rises else "share without an event")


KAPLAN_MEIER = Plot(
    id="kaplan-meier",
    title="Kaplan-Meier curves by predicted risk",
    description="The survival of the test rows, in thirds by predicted risk.",
    options=Options,
    suits_cohorts=True,
    why_not=_why_no_times,
    build=_kaplan_meier,
)
