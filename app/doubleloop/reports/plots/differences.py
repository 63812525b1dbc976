"""Differences between methods: with intervals on each dataset, and as mean ranks across datasets."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from doubleloop.reports.plots.figures import ALERT, COLOURS, metric_label, panel_grid, wrapped
from doubleloop.reports.rows import ComparisonRow, RankRow
from doubleloop.tasks import METRICS


def draw_differences(figure: Figure, by_dataset: Mapping[str, Sequence[ComparisonRow]]) -> None:
    """Draw each pair of methods' difference with its corrected interval, in a panel for each dataset."""
    pairs = [
        f"{wrapped(row['a'], 24, 1)}\n\u2212 {wrapped(row['b'], 24, 1)}" for row in next(iter(by_dataset.values()))
    ]
    grid = panel_grid(figure, list(by_dataset), 3.1, 1.45 + 0.45 * len(pairs), labels=pairs)
    for axes, rows in zip(grid, by_dataset.values(), strict=True):
        if rope := rows[0]["rope"]:
            axes.axvspan(-rope, rope, color="#DDDDDD", zorder=0)
        axes.axvline(0, color="black", linewidth=0.7)
        for y, row in enumerate(rows):
            if row["ci_low"] is not None and row["ci_high"] is not None:
                axes.plot([row["ci_low"], row["ci_high"]], [y, y], color=COLOURS[0], marker="|")
            if row["difference"] is None:
                axes.text(
                    0.02, y, "no results", transform=axes.get_yaxis_transform(), color=ALERT, fontsize=7.5, va="center"
                )
            else:
                axes.plot(
                    row["difference"], y, "o", color=COLOURS[0], markerfacecolor=None if row["winner"] else "white"
                )
        label = metric_label(rows[0]["metric"], rows[0]["positive"]).removesuffix("\nlower is better")
        left, right = ("first", "second") if METRICS[rows[0]["metric"]].loss else ("second", "first")
        axes.set_xlabel(f"difference in {label}\n\u2190 {left} is better   {right} is better \u2192")
        axes.locator_params(axis="x", nbins=4)
    caption = "Corrected 95% intervals. Filled: a winner is named.\nGrey: practically equivalent."
    caption += "\nA winner needs p adjusted over all pairs; the intervals are not."
    if rows[0]["scope"] == "these_origins":
        caption = (
            "These fitted models at these origins, with 95% intervals\nfrom paired rows. Grey: practically equivalent."
        )
    figure.supxlabel(caption, fontsize=8)


def draw_critical_difference(figure: Figure, rows: Sequence[RankRow]) -> None:
    """Draw the methods' mean ranks, with bars that join those that Nemenyi's test cannot tell apart."""
    rows, gap = sorted(rows, key=lambda row: row["mean_rank"]), rows[0]["critical_difference"]
    ranks = [row["mean_rank"] for row in rows]
    count = len(rows)
    half = (len(rows) + 1) // 2
    # Each longest run of methods whose ranks lie within the critical difference gets one bar.
    ends = [max(j for j in range(count) if ranks[j] - rank <= gap) for rank in ranks]
    bars = [(i, end) for i, end in enumerate(ends) if end > i and (i == 0 or end > ends[i - 1])]
    depth = 0.6 + 0.35 * len(bars)
    right = max(count, 1 + gap)
    figure.set_size_inches(7, 1.3 + 0.33 * (depth + half))
    axes = figure.subplots()
    for index, row in enumerate(rows):
        left = index < half
        y = depth + (index if left else count - 1 - index)
        edge = 1 - 0.04 * right if left else count + 0.04 * right
        axes.plot([ranks[index], ranks[index], edge], [0, y, y], color="#555555", linewidth=0.8, clip_on=False)
        label = f" {wrapped(row['method'], 22, 2)} ({ranks[index]:.2f}) "
        axes.text(edge, y, label, ha="right" if left else "left", va="center")
    for level, (first, last) in enumerate(bars):
        axes.plot([ranks[first], ranks[last]], [0.35 * (level + 1)] * 2, color=COLOURS[0], linewidth=3.5, clip_on=False)
    axes.plot([1, 1 + gap], [depth + half + 0.4] * 2, color="black", marker="|", clip_on=False)
    axes.text(1, depth + half + 0.2, f" critical difference {gap:.2f}", va="bottom", fontsize=8)
    axes.set(xlim=(1, right), ylim=(depth + half + 0.6, 0), yticks=[], xticks=range(1, count + 1, 1 + count // 15))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count))
    about = f"Mean rank in {rows[0]['metric']} over {rows[0]['datasets']} datasets; 1 is best."
    figure.supxlabel(f"{about} Bars join methods that Nemenyi's test cannot tell apart at 0.05.", fontsize=8)
