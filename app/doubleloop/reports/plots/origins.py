"""Scores by origin, and the make-up of the splits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from doubleloop.reports.plots.figures import COLOURS, metric_label, panel_grid, wrapped
from doubleloop.reports.rows import GroupScoreRow, SplitRow
from doubleloop.tasks import METRICS

_MARKERS = "osD^vPX"
_HATCHES = ("", "//", "..", "xx")


def draw_origins(figure: Figure, by_dataset: Mapping[str, Sequence[GroupScoreRow]]) -> None:
    """Each method's test score in each origin or group, one panel a dataset."""
    most = max(len({row["group"] for row in rows}) for rows in by_dataset.values())
    legend = {}
    for axes, rows in zip(
        panel_grid(figure, list(by_dataset), 4.2, 1.5 + 0.25 * most), by_dataset.values(), strict=True
    ):
        sizes = {row["group"]: row["rows"] for row in rows}
        place = {group: y for y, group in enumerate(sizes)}
        methods = dict.fromkeys(row["method"] for row in rows)
        # Only a ranking is harmed by pooling the scores of different fits.
        by_split = METRICS[rows[0]["metric"]].is_ranking
        for index, method in enumerate(methods):
            style: dict[str, Any] = {"marker": _MARKERS[index % len(_MARKERS)], "color": COLOURS[index % len(COLOURS)]}
            own = [row for row in rows if row["method"] == method]
            values = np.array([row["mean"] if by_split else row["pooled"] for row in own], float)
            heights = [place[row["group"]] + 0.5 * ((index + 0.5) / len(methods) - 0.5) for row in own]
            (legend[wrapped(method, 30, 1)],) = axes.plot(values, heights, linestyle="", alpha=0.85, **style)
            pooled = np.where(np.isnan(values), np.array([row["pooled"] for row in own], float), np.nan)
            if not np.isnan(pooled).all():
                (legend[f"{wrapped(method, 20, 1)}, fits pooled"],) = axes.plot(
                    pooled, heights, linestyle="", markerfacecolor="white", **style
                )
        axes.set_yticks(
            range(len(sizes)), [f"{wrapped(group or '(missing)', 22, 1)} ({n})" for group, n in sizes.items()]
        )
        axes.set(ylim=(len(sizes) - 0.5, -0.5), ylabel=f"{wrapped(rows[0]['column'], 20, 1)} (rows)")
        taken = "mean" if by_split and any(row["splits"] for row in rows) else "pooled"
        axes.set_xlabel(f"{taken} test {metric_label(rows[0]['metric'], rows[0]['positive'])}")
        axes.grid()
    figure.legend(list(legend.values()), list(legend), loc="outside lower center", ncols=2, frameon=False)


def draw_splits(figure: Figure, by_dataset: Mapping[str, Sequence[SplitRow]]) -> None:
    """The rows by class on each side of each split, one panel a dataset."""
    most = max(map(len, by_dataset.values()))
    width = 6.4 if any("test_period" in rows[0] for rows in by_dataset.values()) else 4.6
    for axes, rows in zip(
        panel_grid(figure, list(by_dataset), width, 1.9 + 0.22 * most), by_dataset.values(), strict=True
    ):
        counts = [
            [row["train_classes"] or {"rows": len(row["train"])}, row["test_classes"] or {"rows": len(row["test"])}]
            for row in rows
        ]
        reached = np.zeros((2, len(rows)))
        bars = {}
        for index, label in enumerate(counts[0][0]):
            for side, sign in enumerate((-1, 1)):
                widths = sign * np.array([pair[side][label] for pair in counts])
                style: dict[str, Any] = {
                    "color": COLOURS[index % len(COLOURS)],
                    "hatch": _HATCHES[index // len(COLOURS) % len(_HATCHES)],
                }
                bars[wrapped(label, 16, 1)] = axes.barh(
                    range(len(rows)), widths, left=reached[side].copy(), edgecolor="white", linewidth=0.3, **style
                )
                reached[side] += widths
        if any(left_out := [-row.get("left_out", 0) for row in rows]):
            bars["left out:\norigin tested"] = axes.barh(
                range(len(rows)), left_out, left=reached[0], color="#EEEEEE", edgecolor="#999999", linewidth=0.5
            )
        axes.set_yticks(range(len(rows)), list(map(_split_label, rows)))
        axes.axvline(0, color="black", linewidth=1)
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
        axes.set(
            ylim=(len(rows) - 0.4, -0.6),
            ylabel="split: test period" if "test_period" in rows[0] else "split",
            xlabel="\u2190 training rows | test rows \u2192",
        )
        axes.legend(
            list(bars.values())[:28],
            list(bars)[:28],
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize=8,
            frameon=False,
            ncols=1 + len(bars) // 12,
        )


def _split_label(row: SplitRow) -> str:
    if period := row.get("test_period"):
        return f"{row['split']}: {' to '.join(wrapped(time, 20, 1) for time in dict.fromkeys(period))}"
    held = row["test_origins"] or []
    name = f": {wrapped(held[0], 18, 1)}" if len(held) == 1 else f": {len(held)} origins" * bool(held)
    return f"{row['split']}{name}"
