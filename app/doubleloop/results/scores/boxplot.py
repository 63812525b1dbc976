"""The plot of test scores: one panel a dataset, one box a method, one point a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from doubleloop.rendering.figures import ALERT, COLOURS, jitter, metric_label, panel_grid, wrapped
from doubleloop.results.base import OF_SCORES, Plot
from doubleloop.results.drawing import Drawing
from doubleloop.results.options import Options
from doubleloop.results.view import View
from doubleloop.tasks import METRICS


@dataclass(frozen=True)
class Panel:
    """One dataset's test scores, by method."""

    dataset: str
    axis_label: str
    planned_splits: int
    # By method, the same in every panel.
    scores: dict[str, list[float]]
    # Panels share their axis if this is equal.
    scale: str


def _boxplot(view: View, options: Options) -> Drawing:
    panels = []
    for entry in view.entries:
        metric = view.narrowed_to_one_metric().metrics(entry)[0]
        tracks = (track for track in view.tracks() if track.entry is entry)
        scores = {track.spec.name: list(view.split_scores(track, metric).values()) for track in tracks}
        scale = f"{metric} of {entry.name}" if METRICS[metric].in_target_units else metric
        label = f"test {metric_label(metric, entry.positive)}"
        panels.append(Panel(entry.name, label, view.planned_splits(entry), scores, scale))
    return Drawing(partial(draw_boxplot, panels=panels))


def draw_boxplot(figure: Figure, panels: Sequence[Panel]) -> None:
    """Draw a panel for each dataset, with a box for each method."""
    names = [wrapped(name, 24, 2) for name in panels[0].scores]
    grid = panel_grid(figure, [panel.dataset for panel in panels], 2.4, 1.0 + 0.48 * len(names), names)
    first_with: dict[str, Axes] = {}
    for axes, panel in zip(grid, panels, strict=True):
        first = first_with.setdefault(panel.scale, axes)
        if first is not axes:
            axes.sharex(first)
        _draw_panel(axes, panel)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    for position, values in enumerate(panel.scores.values()):
        colour = COLOURS[position % len(COLOURS)]
        if len(values) < panel.planned_splits:
            note = f"{len(values)} of {panel.planned_splits} splits" if values else "no results"
            y = position - 0.4 if values else position
            axes.text(0.02, y, note, transform=axes.get_yaxis_transform(), color=ALERT, fontsize=7.5, va="center")
        if not values:
            continue
        axes.boxplot(
            [values],
            positions=[position],
            orientation="horizontal",
            widths=0.56,
            showfliers=False,
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": to_rgba(colour, 0.18), "edgecolor": colour},
            whiskerprops={"color": colour},
            capprops={"color": colour},
            medianprops={"color": "black", "linewidth": 1.4},
        )
        heights = position + jitter(len(values), start=0.5)
        axes.scatter(values, heights, s=13, color=colour, edgecolors="white", linewidths=0.4, zorder=3)
    axes.set_xlabel(panel.axis_label)
    axes.grid(axis="x")
    axes.locator_params(axis="x", nbins=5)


BOXPLOT = Plot(
    id="boxplot",
    title="Scores by split",
    description=(
        "Each method's test scores, with a panel for each dataset and a point for each split. Boxes span the "
        "quartiles, and whiskers reach 1.5 times that span. Missing splits are noted in red."
    ),
    options=Options,
    heeds=OF_SCORES,
    build=_boxplot,
)
