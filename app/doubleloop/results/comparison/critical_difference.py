"""The plot of the methods' mean ranks across datasets."""

from collections.abc import Container, Sequence
from functools import partial
from itertools import combinations

from matplotlib.figure import Figure

from doubleloop.rendering.figures import COLOURS, wrapped
from doubleloop.results.base import COMPARES_ALL_SPLITS, Plot
from doubleloop.results.comparison.ranking import rank_methods
from doubleloop.results.comparison.ranks import RankRow, rank_rows, rank_test_rows
from doubleloop.results.drawing import Drawing
from doubleloop.results.options import Options
from doubleloop.results.view import View
from doubleloop.tasks.metrics.titles import metric_title


def _why_not(view: View) -> str | None:
    return "Ranks need two or more distinct datasets. Use /comparison." if len(view.entries) < 2 else None


def _critical_difference(view: View, options: Options) -> Drawing:
    ranking = rank_methods(view)
    notes = list(ranking.left_out)
    if ranking.objection and view.complete:
        notes.append(f"The ranks allow no conclusion: {ranking.objection}.")
    tests = rank_test_rows(view, ranking)
    told_apart = {frozenset((test["a"], test["b"])) for test in tests if test["better"]}
    return Drawing(partial(draw_critical_difference, rows=rank_rows(view, ranking), told_apart=told_apart), notes)


def undecided_groups(names: Sequence[str], told_apart: Container[frozenset[str]]) -> list[list[int]]:
    """The places of methods among which no winner is named: each longest run, and then any pair that none holds."""

    def is_undecided(places: Sequence[int]) -> bool:
        return all(frozenset((names[a], names[b])) not in told_apart for a, b in combinations(places, 2))

    groups: list[list[int]] = []
    for first in range(len(names)):
        last = max(last for last in range(first, len(names)) if is_undecided(range(first, last + 1)))
        if last > first and (not groups or last > groups[-1][-1]):
            groups.append(list(range(first, last + 1)))
    for a, b in combinations(range(len(names)), 2):
        if is_undecided([a, b]) and not any(a in group and b in group for group in groups):
            groups.append([a, b])
    return groups


def draw_critical_difference(figure: Figure, rows: Sequence[RankRow], told_apart: Container[frozenset[str]]) -> None:
    """Draw the methods' mean ranks, with bars that join those among which no winner is named."""
    rows = sorted(rows, key=lambda row: row["mean_rank"])
    ranks = [row["mean_rank"] for row in rows]
    count = len(rows)
    half = (len(rows) + 1) // 2
    bars = undecided_groups([row["method"] for row in rows], told_apart)
    depth = 0.6 + 0.35 * len(bars)
    figure.set_size_inches(7, 1.3 + 0.33 * (depth + half))
    axes = figure.subplots()
    for index, row in enumerate(rows):
        left = index < half
        y = depth + (index if left else count - 1 - index)
        edge = 1 - 0.04 * count if left else count + 0.04 * count
        axes.plot([ranks[index], ranks[index], edge], [0, y, y], color="#555555", linewidth=0.8, clip_on=False)
        label = f" {wrapped(row['method'], 22, 2)} ({ranks[index]:.2f}) "
        axes.text(edge, y, label, ha="right" if left else "left", va="center")
    for level, places in enumerate(bars):
        joined = [ranks[place] for place in places]
        axes.plot(joined, [0.35 * (level + 1)] * len(joined), "o-", color=COLOURS[0], linewidth=2, clip_on=False)
    axes.set(xlim=(1, count), ylim=(depth + half - 0.4, 0), yticks=[], xticks=range(1, count + 1, 1 + count // 15))
    axes.xaxis.tick_top()
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set(visible=True, bounds=(1, count))
    about = f"Mean rank in {metric_title(rows[0]['metric'])} over {rows[0]['datasets']} datasets; 1 is best."
    figure.supxlabel(f"{about}\nA bar's dots join methods among which Wilcoxon's test names no winner.", fontsize=8)


CRITICAL_DIFFERENCE = Plot(
    id="critical-difference",
    title="Ranks across datasets",
    description="The methods' mean ranks across datasets. Bars join those among which /rank-tests names no winner.",
    options=Options,
    heeds=("metric", "weight"),
    refuses={"method": "The critical-difference plot is of all the methods. Leave method out.", **COMPARES_ALL_SPLITS},
    compares_methods=True,
    why_not=_why_not,
    build=_critical_difference,
)
