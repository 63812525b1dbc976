"""Plots of predicted risks: calibration with the spread of the risks, and decision curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.inference.calibration import risks_of
from doubleloop.inference.censored_risks import CensoredRisks
from doubleloop.inference.pooling import Pool
from doubleloop.inference.risks import THRESHOLDS, Risks
from doubleloop.rendering.figures import COLOURS, DASHES, legend_label, panel_grid
from doubleloop.results.base import Plot
from doubleloop.results.drawing import Drawing
from doubleloop.results.options import ClassAndGroupOptions
from doubleloop.results.predictions.panels import ClassPanel, class_panels, refuse_if_nothing_to_draw
from doubleloop.results.shown_classes import why_no_risks_here
from doubleloop.results.view import View

# The height of one method's histogram, in units of the observed share.
_STRIP = 0.075
_PAGE_WIDTH = 7.2


@dataclass(frozen=True)
class RiskPanel:
    """The risks of one dataset, or of one group of its rows."""

    title: str
    # By method: its risks, or why it has none.
    methods: dict[str, Risks | str]
    # By method: a few words for the calibration plot's legend.
    notes: dict[str, str] = field(default_factory=dict)


def _of_risks(
    draw: Callable[[Figure, Sequence[RiskPanel]], None],
    view: View,
    options: ClassAndGroupOptions,
) -> Drawing:
    of_classes, notes = class_panels(view, options, of_risks=True)
    panels = [_risk_panel(panel) for panel in of_classes]
    refuse_if_nothing_to_draw([each for panel in panels for each in panel.methods.values()])
    return Drawing(lambda figure: draw(figure, panels), notes)


def _risk_panel(panel: ClassPanel) -> RiskPanel:
    methods: dict[str, Risks | str] = {}
    notes = {}
    for name, pool in panel.pools.items():
        risks = risks_of(pool, panel.code)
        if risks and risks.why_unknown:
            methods[name] = "too short a follow-up"
        elif risks:
            methods[name] = risks
            notes[name] = _brier_note(risks, pool)
        else:
            lacking = "no probabilities" if pool.problem.classes else "no risks"
            methods[name] = lacking if pool.parts else "no results"
    return RiskPanel(panel.title, methods, notes)


def _brier_note(risks: Risks, pool: Pool) -> str:
    """The Brier score for a legend. It is the mean over the splits, as in the summary."""
    if not pool.problem.classes:
        return f"Brier {risks.brier():.3f}"
    split = np.repeat(np.arange(len(pool.parts)), [len(part.positions) for part in pool.parts])
    by_split = np.bincount(split, risks.weights * (risks.risk - risks.outcome) ** 2) / np.bincount(split, risks.weights)
    name = "mean Brier" if len(by_split) > 1 else "Brier"
    return f"{name} {by_split.mean():.3f}"


def draw_calibration(figure: Figure, panels: Sequence[RiskPanel], columns: int = 0) -> None:
    """Draw each method's smooth calibration curve, above a histogram of its risks."""
    for axes, panel in _panels(figure, panels, 0.35, columns):
        drawn = _with_risks(axes, panel)
        for strip, (name, risks, colour, dashes) in enumerate(drawn, 1):
            (shown,) = axes.plot(*risks.binned_curve(), "o", markersize=3, color=colour)
            if curve := risks.smooth_curve():
                (shown,) = axes.plot(*curve, color=colour, linestyle=dashes, linewidth=1.8)
            shown.set_label(legend_label(name) + (f" ({panel.notes[name]})" if name in panel.notes else ""))
            counts, edges = np.histogram(risks.risk, 40, (0, 1), weights=risks.weights)
            floor = -0.03 - strip * _STRIP
            axes.stairs(floor + 0.9 * _STRIP * counts / counts.max(), edges, baseline=floor, fill=True, color=colour)
        axes.plot([0, 1], [0, 1], color="#AAAAAA", linewidth=0.8, zorder=0)
        axes.set(ylim=(-0.05 - len(drawn) * _STRIP, 1.02), yticks=np.linspace(0, 1, 6))
        _finish(axes, "predicted probability", "observed share", has_legend=not columns)
    is_censored = any(isinstance(risks, CensoredRisks) for panel in panels for risks in panel.methods.values())
    how = "local estimates that allow for censoring" if is_censored else "local regression on all test predictions"
    caption = f"Lines: {how}.\nDots: groups of like risk. Bars: the spread of the risks."
    figure.supxlabel(caption, fontsize=8)


def draw_decision_curves(figure: Figure, panels: Sequence[RiskPanel], columns: int = 0) -> None:
    """Draw each method's net benefit by threshold, beside that of treating all and of treating none."""
    for axes, panel in _panels(figure, panels, 0.2, columns):
        of_all = None
        top = 0.01
        for name, risks, colour, dashes in _with_risks(axes, panel):
            of_method, of_all = risks.net_benefit()
            top = max(top, risks.observed())
            axes.plot(THRESHOLDS, of_method, color=colour, linestyle=dashes, linewidth=1.8, label=legend_label(name))
        if of_all is not None:
            axes.plot(THRESHOLDS, of_all, color="#999999", linewidth=1, linestyle="--", label="treat all", zorder=1)
        axes.axhline(0, color="black", linewidth=0.8, label="treat none", zorder=1)
        axes.set_ylim(-0.2 * top, 1.05 * top)
        _finish(axes, "threshold probability", "net benefit", has_legend=not columns)
    if columns:
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize=8, frameon=False)
    figure.supxlabel("A model helps at the thresholds where it is above both thin lines.", fontsize=8)


def _panels(
    figure: Figure, panels: Sequence[RiskPanel], height_a_method: float, columns: int
) -> list[tuple[Axes, RiskPanel]]:
    """The panels with their axes. A manuscript's, which have one model each, share a page in so many `columns`."""
    width = min(_PAGE_WIDTH / columns, 3.3) if columns else 3.3
    height = width + 0.1 + height_a_method * max(len(panel.methods) for panel in panels)
    grid = panel_grid(figure, [panel.title for panel in panels], width, height, columns=columns)
    return list(zip(grid, panels, strict=True))


def _with_risks(axes: Axes, panel: RiskPanel) -> list[tuple[str, Risks, str, str]]:
    """The name, risks, colour and dashes of each method that has risks. The others go into the legend, with why."""
    drawn = []
    for index, (name, risks) in enumerate(panel.methods.items()):
        if isinstance(risks, str):
            axes.plot([], [], " ", label=f"{legend_label(name)}: {risks}")
        else:
            drawn.append((name, risks, COLOURS[index % len(COLOURS)], DASHES[index % len(DASHES)]))
    return drawn


def _finish(axes: Axes, x_label: str, y_label: str, *, has_legend: bool) -> None:
    axes.set(xlim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
    if has_legend:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), fontsize=8, frameon=False)


CALIBRATION_PLOT = Plot(
    id="calibration",
    title="Calibration plot",
    description=(
        "A local regression of the outcomes on all test predictions, the means of up to 10 groups, and the spread of "
        "the risks."
    ),
    options=ClassAndGroupOptions,
    suits_cohorts=True,
    why_not=why_no_risks_here,
    build=partial(_of_risks, draw_calibration),
)
DECISION_CURVE_PLOT = Plot(
    id="decision-curve",
    title="Decision curves",
    description="The net benefit at each threshold, beside that of treating all and none.",
    options=ClassAndGroupOptions,
    suits_cohorts=True,
    why_not=why_no_risks_here,
    build=partial(_of_risks, draw_decision_curves),
)
