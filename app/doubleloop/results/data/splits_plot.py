"""The plot of the rows by class on each side of each split."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from doubleloop.rendering.figures import COLOURS, panel_grid, wrapped
from doubleloop.results.base import Plot
from doubleloop.results.data.splits import SPLITS, SplitRow
from doubleloop.results.drawing import Drawing, rows_by_dataset
from doubleloop.results.options import Options
from doubleloop.results.view import View

_HATCHES = ("", "//", "..", "xx")
_MOST_IN_THE_LEGEND = 28


def _splits(view: View, options: Options) -> Drawing:
    return Drawing(partial(_draw, by_dataset=rows_by_dataset(SPLITS.rows(view, inner=False), "splits")))


def _draw(figure: Figure, by_dataset: Mapping[str, Sequence[SplitRow]]) -> None:
    height = 1.9 + 0.22 * max(map(len, by_dataset.values()))
    width = 6.4 if any("test_period" in rows[0] for rows in by_dataset.values()) else 4.6
    for axes, rows in zip(panel_grid(figure, list(by_dataset), width, height), by_dataset.values(), strict=True):
        bars = _draw_bars(axes, rows)
        axes.set_yticks(range(len(rows)), [_split_label(row) for row in rows])
        axes.axvline(0, color="black", linewidth=1)
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
        axes.set(
            ylim=(len(rows) - 0.4, -0.6),
            ylabel="split: test period" if "test_period" in rows[0] else "split",
            xlabel="\u2190 training rows | test rows \u2192",
        )
        axes.legend(
            list(bars.values())[:_MOST_IN_THE_LEGEND],
            list(bars)[:_MOST_IN_THE_LEGEND],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=8,
            frameon=False,
            ncols=1 + len(bars) // 12,
        )


def _draw_bars(axes: Axes, rows: Sequence[SplitRow]) -> dict[str, BarContainer]:
    """Stack the training rows to the left and the test rows to the right. Gives a bar for each label of the legend."""
    lines = range(len(rows))
    training = [row["train_classes"] or {"rows": len(row["train"])} for row in rows]
    testing = [row["test_classes"] or {"rows": len(row["test"])} for row in rows]
    left_end = np.zeros(len(rows))
    right_end = np.zeros(len(rows))
    bars = {}
    for index, label in enumerate(training[0]):
        hatch = _HATCHES[index // len(COLOURS) % len(_HATCHES)]
        style: dict[str, Any] = {
            "color": COLOURS[index % len(COLOURS)],
            "hatch": hatch,
            "edgecolor": "white",
            "linewidth": 0.3,
        }
        trained = np.array([counts[label] for counts in training])
        tested = np.array([counts[label] for counts in testing])
        axes.barh(lines, -trained, left=left_end, **style)
        bars[wrapped(label, 16, 1)] = axes.barh(lines, tested, left=right_end, **style)
        left_end = left_end - trained
        right_end = right_end + tested
    unused = np.array([row.get("left_out", 0) for row in rows])
    if unused.any():
        bars["left out:\norigin tested"] = axes.barh(
            lines, -unused, left=left_end, color="#EEEEEE", edgecolor="#999999", linewidth=0.5
        )
    return bars


def _split_label(row: SplitRow) -> str:
    if period := row.get("test_period"):
        return f"{row['split']}: {' to '.join(wrapped(time, 20, 1) for time in dict.fromkeys(period))}"
    origins = row["test_origins"]
    if not origins:
        return str(row["split"])
    held_out = wrapped(origins[0], 18, 1) if len(origins) == 1 else f"{len(origins)} origins"
    return f"{row['split']}: {held_out}"


SPLITS_PLOT = Plot(
    id="splits",
    title="The splits",
    description="The rows of each class on each side of each split.",
    options=Options,
    heeds=("split",),
    build=_splits,
)
