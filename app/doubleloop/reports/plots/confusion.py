"""Confusion matrices."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from doubleloop.reports.plots.figures import ALERT, label_ticks, panel_grid
from doubleloop.reports.rows import ConfusionRow

_MOST_WRITTEN = 150
_COUNTED = {
    "predictions": "Counts test predictions: a row that two splits test counts twice.",
    "origins": "Counts origins: each is shared out among its test predictions.",
    "weights": "Adds up the weights of the test predictions.",
}


def draw_confusion(figure: Figure, rows: Sequence[ConfusionRow]) -> None:
    """One panel a matrix, shaded by the share of each true class."""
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
            label_ticks(axes, which, row["labels"])
        axes.set(xlabel="predicted", ylabel="true")
        if 0 < row["splits"] < row["planned_splits"]:
            axes.set_xlabel(f"predicted ({row['splits']} of {row['planned_splits']} splits)", color=ALERT)
    counted = "\n".join(dict.fromkeys(_COUNTED[row["counts"]] for row in rows))
    figure.supxlabel(f"{counted}\nShade: share of the true class.", fontsize=8)
