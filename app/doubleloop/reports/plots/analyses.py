"""The plots of the analyses, and of the features that a method used."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.arrays import Floats
from doubleloop.inference.verdicts import shown_p
from doubleloop.reports.analysis_rows import FeatureRow, ImportanceRow, LearningCurveRow, PermutationRow
from doubleloop.reports.plots.figures import ALERT, COLOURS, metric_label, panel_grid, wrapped
from doubleloop.resampling.permutations import IN_WORDS

MOST_SHOWN = 20


def draw_null(figure: Figure, title: str, row: PermutationRow, values: Sequence[float], positive: str | None) -> None:
    """Draw the scores of the permutations, and the observed one."""
    (axes,) = panel_grid(figure, [title], 5, 3.4)
    axes.hist(values, min(max(len(values) // 15, 8), 30), color=COLOURS[0], label=f"{len(values):,} permutations")
    axes.axvline(row["observed"], color=ALERT, linewidth=2, label=f"observed (p = {shown_p(row['p'] or 1)})")
    axes.set(xlabel=f"{row['statistic']} test {metric_label(row['metric'], positive)}", ylabel="permutations")
    axes.locator_params(axis="y", integer=True)
    axes.margins(y=0.25)
    axes.legend(loc="upper center", ncols=2, fontsize=8, framealpha=1, edgecolor="white")
    figure.supxlabel(f"Labels were permuted {IN_WORDS[row['scheme']]}.", fontsize=8)


def draw_learning_curve(figure: Figure, title: str, rows: Sequence[LearningCurveRow], positive: str | None) -> None:
    """Draw the mean test score by the size of the training set, with its interval."""
    (axes,) = panel_grid(figure, [title], 5, 3.4)
    size, mean, low, high = np.array([[r["train_rows"], r["mean"], r["ci_low"], r["ci_high"]] for r in rows], float).T
    axes.errorbar(size, mean, [mean - low, high - mean], color=COLOURS[0], marker="o", capsize=3, elinewidth=0.8)
    axes.set(
        xlabel="training rows", ylabel=f"test {metric_label(rows[0]['metric'], positive)}", xlim=(0, 1.05 * size.max())
    )
    axes.grid(axis="y")
    figure.supxlabel("Means over the splits, with corrected 95% intervals.", fontsize=8)


def draw_importance(figure: Figure, title: str, rows: Sequence[ImportanceRow]) -> None:
    """Draw the most important columns and groups, with their intervals."""
    shown = [row for row in rows if row["mean"] is not None][:MOST_SHOWN]
    labels = [wrapped(row["feature"], 28, 1) + " (group)" * bool(row["columns"]) for row in shown]
    (axes,) = panel_grid(figure, [title], 4.2, 1.2 + 0.22 * len(shown), labels=labels)
    mean, low, high = np.array([[row["mean"], row["ci_low"], row["ci_high"]] for row in shown], float).T
    _draw_intervals(axes, mean, low, high)
    axes.set_xlabel(f"loss in test {shown[0]['metric'].replace('_', ' ')} when shuffled")
    part = f" The first {len(shown)} of {len(rows):,}." * (len(shown) < len(rows))
    figure.supxlabel(f"Corrected 95% intervals.{part}", fontsize=8)


def draw_features(figure: Figure, by_title: Mapping[str, Sequence[FeatureRow]]) -> None:
    """Draw each method's leading terms: their coefficients if it has any, and otherwise how often they were used."""
    height = 1.2 + 0.22 * max(map(len, by_title.values()))
    grid = panel_grid(figure, list(by_title), 4.8, height, columns=min(len(by_title), 2))
    for axes, rows in zip(grid, by_title.values(), strict=True):
        names = [wrapped(term_name(row, with_label=len({r["label"] for r in rows}) > 1), 30, 1) for row in rows]
        if rows[0]["scale"] is None:
            axes.barh(range(len(rows)), [100 * row["selected"] for row in rows], color=COLOURS[0])
            axes.set(xlabel="splits that used it (%)", xlim=(0, 100))
        else:
            mean, sd = np.array([[row["coefficient_mean"], row["coefficient_sd"]] for row in rows], float).T
            _draw_intervals(axes, mean, mean - sd, mean + sd)
            axes.set_xlabel(wrapped(f"coefficient, {rows[0]['scale']}", 40))
            names = [f"{name} ({row['selected']:.0%})" for name, row in zip(names, rows, strict=True)]
        axes.set_yticks(range(len(rows)), names)
        axes.set_ylim(len(rows) - 0.4, -0.6)
    if any(rows[0]["scale"] for rows in by_title.values()):
        figure.supxlabel("Mean and SD over the splits. In brackets: the splits that used it.", fontsize=8)


def term_name(row: FeatureRow, *, with_label: bool) -> str:
    """A column, with its category and its class where it has several."""
    name = row["feature"] if row["level"] is None else f"{row['feature']} = {row['level']}"
    return name + f", for {row['label']}" * with_label


def _draw_intervals(axes: Axes, middle: Floats, low: Floats, high: Floats) -> None:
    axes.axvline(0, color="black", linewidth=0.7)
    axes.hlines(range(len(middle)), low, high, color=COLOURS[0], linewidth=1.2)
    axes.plot(middle, range(len(middle)), "o", color=COLOURS[0], markersize=4)
