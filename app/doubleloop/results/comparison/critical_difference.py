"""The plot of the methods' mean ranks across datasets."""

from collections.abc import Sequence
from functools import partial

from matplotlib.figure import Figure

from doubleloop.rendering.figures import COLOURS, wrapped
from doubleloop.results.base import COMPARES_ALL_SPLITS, Plot
from doubleloop.results.comparison.ranking import rank_methods
from doubleloop.results.comparison.ranks import RankRow, rank_rows
from doubleloop.results.drawing import Drawing
from doubleloop.results.options import Options
from doubleloop.results.view import View


def _why_not(view: View) -> str | None:
    return "Ranks need two or more distinct datasets. Use /comparison." if len(view.entries) < 2 else None


def _critical_difference(view: View, options: Options) -> Drawing:
    ranking = rank_methods(view)
    notes = list(ranking.left_out)
    if ranking.objection and view.complete:
        notes.append(f"The ranks allow no conclusion: {ranking.objection}.")
    return Drawing(partial(draw_critical_difference, rows=rank_rows(view, ranking)), notes)


def draw_critical_difference(figure: Figure, rows: Sequence[RankRow]) -> None:
    """Draw the methods' mean ranks, with bars that join those that Nemenyi's test cannot tell apart."""
    gap = rows[0]["critical_difference"]
    rows = sorted(rows, key=lambda row: row["mean_rank"])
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


CRITICAL_DIFFERENCE = Plot(
    id="critical-difference",
    title="Ranks across datasets",
    options=Options,
    heeds=("metric", "weight"),
    refuses={"method": "The critical-difference plot is of all the methods. Leave method out.", **COMPARES_ALL_SPLITS},
    compares_methods=True,
    why_not=_why_not,
    build=_critical_difference,
)
