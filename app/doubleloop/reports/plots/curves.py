"""ROC, precision-recall and calibration curves of pooled test predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.calibration import calibration_curve

from doubleloop.protocol.arrays import Array, Floats
from doubleloop.reports.plots.figures import ALERT, COLOURS, panel_grid, wrapped

_AXES = {
    "roc": ("false positive rate", "true positive rate"),
    "precision-recall": ("recall", "precision"),
    "calibration": ("predicted probability", "observed share"),
}
_DASHES = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class CurvePanel:
    title: str
    # By method: whether each row has the class, and its score for it; or why it has no curve.
    methods: dict[str, tuple[Array, Floats] | str]
    biased: bool


def draw_curves(figure: Figure, kind: str, panels: Sequence[CurvePanel]) -> None:
    height = 3.3 + 0.2 * max(len(panel.methods) for panel in panels)
    for axes, panel in zip(panel_grid(figure, [panel.title for panel in panels], 3.1, height), panels, strict=True):
        chance = [0.0, 1.0]
        for index, (name, data) in enumerate(panel.methods.items()):
            name = wrapped(name, 26, 1)
            if isinstance(data, str):
                axes.plot([], [], " ", label=f"{name}: {data}")
                continue
            if kind == "roc":
                (x, y, _), note = metrics.roc_curve(*data), f"AUC {metrics.roc_auc_score(*data):.3f}"
            elif kind == "precision-recall":
                (y, x, _), note = (
                    metrics.precision_recall_curve(*data),
                    f"AP {metrics.average_precision_score(*data):.3f}",
                )
                chance = [float(np.mean(data[0]))] * 2
            else:
                y, x = calibration_curve(*data, n_bins=10, strategy="quantile")
                note = f"Brier {metrics.brier_score_loss(*data):.3f}"
            axes.plot(
                x,
                y,
                _DASHES[index % len(_DASHES)],
                color=COLOURS[index % len(COLOURS)],
                drawstyle="steps-post" if kind == "precision-recall" else "default",
                marker="." if kind == "calibration" else None,
                label=f"{name} ({note})",
            )
        axes.plot([0, 1], chance, color="#AAAAAA", linewidth=0.8, zorder=0)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel=_AXES[kind][0], ylabel=_AXES[kind][1])
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), fontsize=8, frameon=False)
        if panel.biased:
            axes.text(0.98, 0.03, "pooling biases this", color=ALERT, fontsize=7.5, ha="right")
    figure.supxlabel("Test predictions of all splits, pooled.", fontsize=8)
