"""The plot of each method's leading columns: their coefficients if it has any, or else how often they were used."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
from matplotlib.figure import Figure

from doubleloop.errors import Invalid
from doubleloop.experiment.write_up import Words
from doubleloop.rendering.figures import COLOURS, draw_intervals, panel_grid, wrapped
from doubleloop.results.base import Plot
from doubleloop.results.drawing import MOST_PANELS, Drawing, check_count
from doubleloop.results.features.selections import NOT_RECORDED, Selections
from doubleloop.results.features.table import FeatureRow, feature_rows
from doubleloop.results.options import Options
from doubleloop.results.view import View

_MOST_SHOWN = 20


def _features(view: View, options: Options) -> Drawing:
    if not view.source.records_terms():
        raise Invalid.at("kind", NOT_RECORDED)
    by_title = {track.title: rows for track in view.tracks() if (rows := _leading_rows(Selections(view, track)))}
    if not by_title:
        raise Invalid.at("kind", "No method selects columns, or has coefficients. An importance analysis suits any.")
    check_count(len(by_title), MOST_PANELS, "methods on datasets")
    return Drawing(partial(_draw, by_title=by_title, words=view.words))


def _leading_rows(selections: Selections) -> list[FeatureRow]:
    """The first rows of a track whose fits chose among the columns or have coefficients. Any other has none."""
    if not selections.is_linear and selections.selected()[:, selections.columns].all():
        return []
    return [row for row in islice(feature_rows(selections), _MOST_SHOWN) if row["selected"]]


def _draw(figure: Figure, by_title: Mapping[str, Sequence[FeatureRow]], words: Words) -> None:
    height = 1.2 + 0.22 * max(map(len, by_title.values()))
    grid = panel_grid(figure, list(by_title), 4.8, height, columns=min(len(by_title), 2))
    for axes, rows in zip(grid, by_title.values(), strict=True):
        has_several_classes = len({row["label"] for row in rows}) > 1
        names = [wrapped(_term_name(words, row, with_class=has_several_classes), 30, 1) for row in rows]
        if rows[0]["scale"] is None:
            axes.barh(range(len(rows)), [100 * row["selected"] for row in rows], color=COLOURS[0])
            axes.set(xlabel="splits that used it (%)", xlim=(0, 100))
        else:
            mean, sd = np.array([[row["coefficient_mean"], row["coefficient_sd"]] for row in rows], float).T
            draw_intervals(axes, mean, mean - sd, mean + sd)
            axes.set_xlabel("\n".join([wrapped(f"coefficient, {rows[0]['scale']}", 40), *_direction(rows)]))
            names = [f"{name} ({row['selected']:.0%})" for name, row in zip(names, rows, strict=True)]
        axes.set_yticks(range(len(rows)), names)
        axes.set_ylim(len(rows) - 0.4, -0.6)
    if any(rows[0]["scale"] for rows in by_title.values()):
        figure.supxlabel("Mean and SD over the splits. In brackets: the splits that used it.", fontsize=8)


def _direction(rows: Sequence[FeatureRow]) -> list[str]:
    """The line that says what a positive coefficient speaks for, unless each term names its own class."""
    labels = {row["label"] for row in rows}
    if len(labels) > 1:
        return []
    (label,) = labels
    return [f"\u2192 towards {wrapped(label, 30, 1)}" if label else "\u2192 towards a higher prediction, or risk"]


def _term_name(words: Words, row: FeatureRow, *, with_class: bool) -> str:
    name = words.name(row["feature"])
    if row["level"] is not None:
        name += f" = {words.value(row['feature'], row['level'])}"
    return f"{name}, for {row['label']}" if with_class else name


FEATURES_PLOT = Plot(
    id="features",
    title="Features",
    description=(
        "The columns that were kept most often, and their coefficients, which point towards the class that it names, "
        "or a higher risk."
    ),
    options=Options,
    build=_features,
)
