"""ROC and precision-recall curves: a thin one for each split, and their mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.inference.curves import Curves, curves
from doubleloop.inference.pooling import Pool
from doubleloop.rendering.figures import ALERT, COLOURS, DASHES, legend_label, panel_grid
from doubleloop.results.base import Plot
from doubleloop.results.drawing import Drawing
from doubleloop.results.options import ClassAndGroupOptions
from doubleloop.results.predictions.panels import class_panels, refuse_if_nothing_to_draw
from doubleloop.results.shown_classes import why_no_classes
from doubleloop.results.view import View
from doubleloop.tasks.scoring import score

# The x axis, the y axis, and the figure in the legend.
_WORDS = {
    "roc": ("false positive rate", "true positive rate", "AUC"),
    "precision-recall": ("recall", "precision", "AP"),
}

_MOST_THIN = 50


@dataclass(frozen=True)
class CurvePanel:
    """The curves of one dataset, or of one group of its rows."""

    title: str
    # By method: its curves, or why it has none.
    methods: dict[str, Curves | str]
    planned_splits: int


def _curves(kind: str, view: View, options: ClassAndGroupOptions) -> Drawing:
    of_classes, notes = class_panels(view, options)
    panels = []
    for panel in of_classes:
        methods = {name: _curves_or_reason(kind, pool, panel.code) for name, pool in panel.pools.items()}
        panels.append(CurvePanel(panel.title, methods, panel.planned_splits))
    refuse_if_nothing_to_draw([each for panel in panels for each in panel.methods.values()])
    return Drawing(partial(draw_curves, kind=kind, panels=panels), notes)


def _curves_or_reason(kind: str, pool: Pool, code: int) -> Curves | str:
    """The curve of each split and their mean, or the reason that there is none."""
    problem = pool.problem
    if not pool.parts:
        return "no results"
    if any(part.output.ranking is None for part in pool.parts):
        return "no probabilities"
    tests = [
        (
            problem.cases(code, part.positions),
            part.output.class_scores("ranking")[:, code],
            problem.weights_at(part.positions),
        )
        for part in pool.parts
    ]
    drawn = curves(kind, tests)
    if drawn is None:
        return "one class tested"
    # Where no split has both classes the fits share one curve, which pooling can push below chance.
    if drawn.splits or pool.score("roc_auc").value is not None:
        return drawn
    is_defined = score("roc_auc", problem, problem.y[pool.positions], pool.output).value is not None
    return "below chance from pooling" if is_defined else drawn


def draw_curves(figure: Figure, kind: str, panels: Sequence[CurvePanel]) -> None:
    """Draw the panels' curves of one kind: "roc" or "precision-recall"."""
    height = 3.4 + 0.2 * max(len(panel.methods) for panel in panels)
    for axes, panel in zip(panel_grid(figure, [panel.title for panel in panels], 3.3, height), panels, strict=True):
        _draw_panel(axes, kind, panel)
    drawn = [data for panel in panels for data in panel.methods.values() if isinstance(data, Curves)]
    most = max(len(data.by_split) for data in drawn)
    notes = []
    if most:
        thin = f"the first {_MOST_THIN} splits" if most > _MOST_THIN else "each split"
        notes.append(f"Thin: {thin}. Bold: the mean over the splits.")
    if any(not data.splits for data in drawn):
        notes.append("Pooled: no test set has both classes, so different fits share a curve.")
    figure.supxlabel("\n".join(notes) or "Each curve is of one test set.", fontsize=8)


def _draw_panel(axes: Axes, kind: str, panel: CurvePanel) -> None:
    x_label, y_label, area = _WORDS[kind]
    chance = [0.0, 1.0]
    for index, (name, data) in enumerate(panel.methods.items()):
        name = legend_label(name)
        if isinstance(data, str):
            axes.plot([], [], " ", label=f"{name}: {data}")
            continue
        style: dict[str, Any] = {"color": COLOURS[index % len(COLOURS)]}
        if kind == "precision-recall":
            style["drawstyle"] = "steps-pre"
            chance = [data.share] * 2
        for line in data.by_split[:_MOST_THIN]:
            axes.plot(*line, linewidth=0.6, alpha=0.35 if len(data.by_split) <= 5 else 0.18, zorder=1, **style)
        note = _legend_note(area, data, panel.planned_splits)
        style["linestyle"] = DASHES[index % len(DASHES)]
        axes.plot(*data.main, linewidth=1.9, label=f"{name} ({note})", **style)
    axes.plot([0, 1], chance, color="#AAAAAA", linewidth=0.8, zorder=0)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=x_label, ylabel=y_label)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=8, frameon=False)
    if any(isinstance(data, Curves) and not data.splits for data in panel.methods.values()):
        axes.text(0.98, 0.03, "pooling may bias this", color=ALERT, fontsize=7.5, ha="right")


def _legend_note(area: str, drawn: Curves, planned_splits: int) -> str:
    if drawn.splits == 0:
        return f"pooled {area} {drawn.value:.3f}"
    note = f"{area} {drawn.value:.3f}" if drawn.splits == 1 else f"mean {area} {drawn.value:.3f}"
    return f"{note}, {drawn.splits} of {planned_splits} splits" if drawn.splits < planned_splits else note


def _plot(kind: str, title: str) -> Plot[ClassAndGroupOptions]:
    build = partial(_curves, kind)
    return Plot(
        id=kind,
        title=title,
        description="A thin curve for each split, and their mean. `label` sets one class against the rest.",
        options=ClassAndGroupOptions,
        suits_cohorts=True,
        why_not=why_no_classes,
        build=build,
    )


ROC = _plot("roc", "ROC curves")
PRECISION_RECALL = _plot("precision-recall", "Precision-recall curves")
