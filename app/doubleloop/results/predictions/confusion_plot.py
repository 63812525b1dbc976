"""The plot of the confusion matrices."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pydantic import Field
from typing_extensions import override

from doubleloop.errors import Invalid, unknown
from doubleloop.rendering.figures import ALERT, label_ticks, panel_grid
from doubleloop.results.base import Plot
from doubleloop.results.drawing import MOST_PANELS, Drawing, check_count, datasets_left_out
from doubleloop.results.options import Options
from doubleloop.results.predictions.confusion import CONFUSION, ConfusionRow, why_no_confusion
from doubleloop.results.view import View
from doubleloop.spec.base import ColumnName

_MOST_CLASSES_WRITTEN = 40

_COUNTED = {
    "predictions": "Counts test predictions: a row that two splits test counts twice.",
    "origins": "Counts origins: each is shared out among its test predictions.",
    "weights": "Adds up the weights of the test predictions.",
}


class LabelOptions(Options):
    """The options of the plot. A matrix shows every class, so `label` only chooses among a multi-label target's."""

    label: ColumnName | None = Field(None, title="Label", description="One of a multi-label target's labels.")

    @override
    def check(self, view: View) -> None:
        labels = _labels(view)
        if labels and self.label not in (None, *labels):
            raise Invalid.at("label", unknown("label", self.label or "", labels))

    @override
    def without_effect(self, view: View) -> list[str]:
        return ["label"] if self.label is not None and not _labels(view) else []


def _labels(view: View) -> list[str]:
    return [label for entry in view.entries for label in entry.problem.labels]


def _confusion(view: View, options: LabelOptions) -> Drawing:
    options.check(view)
    label = options.label if _labels(view) else None
    rows = [row for row in CONFUSION.rows(view).as_list() if label in (None, row["label"])]
    check_count(len(rows), MOST_PANELS, "matrices")
    shown = {row["dataset"] for row in rows}
    return Drawing(partial(_draw, rows=rows), datasets_left_out(view, shown, "this label" if label else "classes"))


def _draw(figure: Figure, rows: Sequence[ConfusionRow]) -> None:
    titles = [": ".join(filter(None, (row["dataset"], row["method"], row["label"]))) for row in rows]
    classes = max(len(row["labels"]) for row in rows)
    longest_name = max(len(name) for row in rows for name in row["labels"])
    side = 2.0 + 0.28 * min(classes, _MOST_CLASSES_WRITTEN) + 0.06 * min(longest_name, 22)
    for axes, row in zip(panel_grid(figure, titles, side, side, columns=_columns(rows, side)), rows, strict=True):
        _draw_matrix(axes, row)
    # With one split, no row can count twice.
    counted = (row["counts"] for row in rows if row["counts"] != "predictions" or row["planned_splits"] > 1)
    captions = [_COUNTED[each] for each in dict.fromkeys(counted)]
    figure.supxlabel("\n".join([*captions, "Shade: share of the true class."]), fontsize=8)


def _columns(rows: Sequence[ConfusionRow], side: float) -> int:
    """How many matrices stand side by side: a few methods share a line. With 0, `panel_grid` chooses."""
    if side > 7:
        return 1
    methods = len({row["method"] for row in rows})
    return methods if 2 <= methods <= 4 and not rows[0]["label"] and side < 5 else 0


def _draw_matrix(axes: Axes, row: ConfusionRow) -> None:
    counts = np.array(row["matrix"])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-12)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    if not row["splits"]:
        axes.text(0.5, 0.5, "no results", transform=axes.transAxes, ha="center", va="center", color=ALERT)
    elif len(counts) <= _MOST_CLASSES_WRITTEN:
        size = 9 if len(counts) < 7 else 7
        # Among many classes, the zeros would hide the rest.
        for y, x in np.argwhere((counts > 0) | (len(counts) <= 12)).tolist():
            colour = "white" if shares[y, x] > 0.55 else "black"
            text = f"{counts[y, x]:.1f}".removesuffix(".0")
            axes.text(x, y, text, ha="center", va="center", fontsize=size, color=colour, in_layout=False)
    for which in "xy":
        label_ticks(axes, which, row["labels"], _MOST_CLASSES_WRITTEN)
    axes.set(xlabel="predicted", ylabel="true")
    if 0 < row["splits"] < row["planned_splits"]:
        axes.set_xlabel(f"predicted ({row['splits']} of {row['planned_splits']} splits)", color=ALERT)


CONFUSION_PLOT = Plot(
    id="confusion",
    title=CONFUSION.title,
    description="The confusion matrices. With several labels a row, `label` picks one.",
    options=LabelOptions,
    heeds=CONFUSION.heeds,
    suits_cohorts=True,
    why_not=why_no_confusion,
    build=_confusion,
)
