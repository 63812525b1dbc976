"""The forest plot: each origin's score, the pooled score, and what to expect at a new origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from doubleloop.errors import Invalid
from doubleloop.rendering.figures import ALERT, COLOURS, metric_label, panel_grid, wrapped
from doubleloop.rendering.typeset import span, with_interval
from doubleloop.results.base import OF_SCORES, Plot
from doubleloop.results.drawing import MOST_PANELS, Drawing, check_count, datasets_left_out, left_out, rows_by_dataset
from doubleloop.results.options import GroupOptions
from doubleloop.results.origins.dots import MOST_GROUP_SCORES
from doubleloop.results.origins.group_scores import GroupScoreRow, group_scores
from doubleloop.results.origins.heterogeneity import HETEROGENEITY, HeterogeneityRow
from doubleloop.results.view import View


@dataclass(frozen=True)
class Forest:
    """One method's scores by origin on one dataset, with their meta-analysis."""

    groups: Sequence[GroupScoreRow]
    pooled: HeterogeneityRow


def _forest(view: View, options: GroupOptions) -> Drawing:
    view = view.narrowed_to_one_metric()
    by_dataset = rows_by_dataset(HETEROGENEITY.rows(view, by=options.by), "methods by origin")
    analyses = [row for rows in by_dataset.values() for row in rows]
    usable = [row for row in analyses if row["groups"]]
    if not usable:
        raise Invalid.at("kind", f"No group has an interval to draw. {analyses[0]['reason']}")
    check_count(len(usable), MOST_PANELS, "methods by origin")
    groups = rows_by_dataset(group_scores(view, options), "scores by origin", MOST_GROUP_SCORES)
    forests = []
    for analysis in usable:
        of_method = [row for row in groups[analysis["dataset"]] if row["method"] == analysis["method"]]
        forests.append(Forest(of_method, analysis))
    lacking = [f"{row['dataset']}: {row['method']}" for row in analyses if not row["groups"]]
    notes = left_out(lacking, "intervals") + datasets_left_out(view, by_dataset, "groups")
    return Drawing(partial(draw_forests, forests=forests), notes)


def draw_forests(figure: Figure, forests: Sequence[Forest]) -> None:
    """Draw a panel for each forest. Those of one dataset share their axis, to be compared by eye."""
    titles = [f"{each.pooled['dataset']}: {each.pooled['method']}" for each in forests]
    height = 1.3 + 0.24 * (max(len(each.groups) for each in forests) + 2)
    first: dict[str, Axes] = {}
    grid = panel_grid(figure, titles, 5.2, height, columns=min(len(forests), 2))
    for axes, forest in zip(grid, forests, strict=True):
        if first.setdefault(forest.pooled["dataset"], axes) is not axes:
            axes.sharex(first[forest.pooled["dataset"]])
        _draw_forest(axes, forest)
    caption = "95% intervals, with each group's rows in brackets. Diamond: random-effects mean.\n"
    figure.supxlabel(f"{caption}Red bar: the prediction interval for the score in a new one.", fontsize=8)


def _draw_forest(axes: Axes, forest: Forest) -> None:
    pooled = forest.pooled
    count = len(forest.groups)
    for y, row in enumerate(forest.groups):
        if row["ci_low"] is not None and row["ci_high"] is not None:
            axes.plot([row["ci_low"], row["ci_high"]], [y, y], color=COLOURS[0], linewidth=1.2)
        if row["pooled"] is not None:
            axes.plot(row["pooled"], y, "s", color=COLOURS[0], markersize=5)
    middle = pooled["estimate"]
    if middle is not None:
        low, high = (middle if end is None else end for end in (pooled["ci_low"], pooled["ci_high"]))
        axes.fill([low, middle, high, middle], [count, count - 0.3, count, count + 0.3], color="black")
        axes.axvline(middle, color="#AAAAAA", linewidth=0.7, linestyle=":", zorder=0)
    if pooled["prediction_low"] is not None and pooled["prediction_high"] is not None:
        axes.plot([pooled["prediction_low"], pooled["prediction_high"]], [count + 1] * 2, color=ALERT, linewidth=3)
    names = [f"{wrapped(row['group'] or '(missing)', 18, 1)} ({row['rows']})" for row in forest.groups]
    # Not "pooled", which in the summary is the score of all the predictions together.
    names.append("meta-analysis" + ("" if pooled["i2"] is None else f" (I\u00b2 {pooled['i2']:.0%})"))
    axes.set_yticks(range(count + 2), [*names, "a new one"])
    figures = [with_interval(row["pooled"], row["ci_low"], row["ci_high"]) for row in forest.groups]
    figures += [with_interval(middle, pooled["ci_low"], pooled["ci_high"])]
    figures += [span(pooled["prediction_low"], pooled["prediction_high"])]
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(count + 2), figures, fontsize=8)
    right.spines["right"].set_visible(False)
    right.tick_params(length=0)
    axes.set(ylim=(count + 1.6, -0.6), xlabel=f"test {metric_label(pooled['metric'], pooled['positive'])}")


FOREST = Plot(
    id="forest",
    title="Forest plot",
    description=(
        "Each origin's score with its interval, their meta-analysis, and the prediction interval for a new origin."
    ),
    options=GroupOptions,
    heeds=OF_SCORES,
    suits_cohorts=True,
    build=_forest,
)
