"""The plot of each pair of methods' difference, with its interval."""

from collections.abc import Mapping, Sequence
from functools import partial

from matplotlib.figure import Figure

from doubleloop.rendering.figures import ALERT, COLOURS, metric_label, panel_grid, wrapped
from doubleloop.results.base import COMPARES_ALL_SPLITS, OF_SCORES, Plot
from doubleloop.results.comparison.pairs import COMPARISON, ComparisonOptions, ComparisonRow
from doubleloop.results.drawing import Drawing, rows_by_dataset
from doubleloop.results.view import View
from doubleloop.tasks import METRICS


def _differences(view: View, options: ComparisonOptions) -> Drawing:
    table = COMPARISON.rows(view.narrowed_to_one_metric(), **dict(options))
    notes = dict.fromkeys(filter(None, (entry.resampling.why_no_interval for entry in view.entries)))
    by_dataset = {name: _shown(rows) for name, rows in rows_by_dataset(table, "pairs of methods").items()}
    return Drawing(partial(draw_differences, by_dataset=by_dataset), list(notes))


def _shown(rows: list[ComparisonRow]) -> list[ComparisonRow]:
    """The pairs without the dummy, or its pairs if there are no others."""
    return [row for row in rows if row["conclusion"]] or rows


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
                is_decided = row["better"] if row["conclusion"] else row["winner"]
                axes.plot(row["difference"], y, "o", color=COLOURS[0], markerfacecolor=None if is_decided else "white")
        label = metric_label(rows[0]["metric"], rows[0]["positive"]).removesuffix("\nlower is better")
        left, right = ("first", "second") if METRICS[rows[0]["metric"]].loss else ("second", "first")
        axes.set_xlabel(f"difference in {label}\n\u2190 {left} is better   {right} is better \u2192")
        axes.locator_params(axis="x", nbins=4)
    caption = "Corrected 95% intervals. Filled: a winner is named.\nGrey: practically equivalent."
    caption += "\nA winner needs p adjusted over the pairs; the intervals are not."
    if rows[0]["scope"] == "these_origins":
        caption = (
            "These fitted models at these origins, with 95% intervals\nfrom paired rows. Grey: practically equivalent."
        )
    figure.supxlabel(caption, fontsize=8)


DIFFERENCES = Plot(
    id="differences",
    title="Paired differences",
    description=(
        "Each pair's difference with its corrected interval, and the band of `rope`. The dummy's pairs are left out "
        "if there are others."
    ),
    options=ComparisonOptions,
    heeds=OF_SCORES,
    refuses=COMPARES_ALL_SPLITS,
    compares_methods=True,
    build=_differences,
)
