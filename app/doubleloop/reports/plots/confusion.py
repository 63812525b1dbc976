"""Confusion matrices."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from doubleloop.reports.plots.figures import ALERT, label_ticks, panel_grid
from doubleloop.reports.rows import ConfusionRow

_MOST_CLASSES_WRITTEN = 40
_COUNTED = {
    "predictions": "Counts test predictions: a row that two splits test counts twice.",
    "origins": "Counts origins: each is shared out among its test predictions.",
    "weights": "Adds up the weights of the test predictions.",
}


def draw_confusion(figure: Figure, rows: Sequence[ConfusionRow]) -> None:
    """One panel a matrix, shaded by the share of each true class."""
    titles = [": ".join(filter(None, (row["dataset"], row["method"], row["label"]))) for row in rows]
    methods = len({row["method"] for row in rows})
    classes = max(len(row["labels"]) for row in rows)
    longest = max(len(name) for r in rows for name in r["labels"])
    side = 2.0 + 0.28 * min(classes, _MOST_CLASSES_WRITTEN) + 0.06 * min(longest, 22)
    columns = 1 if side > 7 else methods if 2 <= methods <= 4 and not rows[0]["label"] and side < 5 else 0
    for axes, row in zip(panel_grid(figure, titles, side, side, columns=columns), rows, strict=True):
        counts = np.array(row["matrix"])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
        if not row["splits"]:
            axes.text(0.5, 0.5, "no results", transform=axes.transAxes, ha="center", va="center", color=ALERT)
        is_written = row["splits"] and len(counts) <= _MOST_CLASSES_WRITTEN
        # Among many classes, the zeros would hide the rest.
        for y, x in np.argwhere((counts > 0) | (len(counts) <= 12)).tolist() if is_written else ():
            count = counts[y, x]
            colour = "white" if shares[y, x] > 0.55 else "black"
            text = f"{count:.1f}".removesuffix(".0")
            axes.text(
                x,
                y,
                text,
                ha="center",
                va="center",
                fontsize=9 if len(counts) < 7 else 7,
                color=colour,
                in_layout=False,
            )
        for which in "xy":
            label_ticks(axes, which, row["labels"], _MOST_CLASSES_WRITTEN)
        axes.set(xlabel="predicted", ylabel="true")
        if 0 < row["splits"] < row["planned_splits"]:
            axes.set_xlabel(f"predicted ({row['splits']} of {row['planned_splits']} splits)", color=ALERT)
    counted = "\n".join(dict.fromkeys(_COUNTED[row["counts"]] for row in rows))
    figure.supxlabel(f"{counted}\nShade: share of the true class.", fontsize=8)
