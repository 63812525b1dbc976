"""The report's sections on what carries the prediction: the features, and any confounds."""

from doubleloop.rendering.document import Block, Text, note
from doubleloop.rendering.typeset import figure, in_words
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.features.confounds import CONFOUNDS, ConfoundRow
from doubleloop.results.features.plot import FEATURES_PLOT
from doubleloop.results.features.stability import STABILITY, StabilityRow

_STABILITY = (
    "Nogueira's index is 1 where every split chooses the same columns. The training sets overlap, so even pure noise "
    "scores above 0: the last column takes that as its 0."
)

_COEFFICIENTS = (
    "A coefficient is 0 in a split that left its column out. After standardising, a unit is one standard deviation of "
    "the training rows. The SD shows how the fits vary, and is no standard error."
)


def _used_features(draft: Draft) -> list[Block]:
    blocks = draft.picture(FEATURES_PLOT)
    if not blocks:
        return []
    blocks.append(note(_COEFFICIENTS))
    if rows := [row for row in draft.rows(STABILITY) if row["stability"] is not None]:
        header = ["Dataset", "Method", "Columns used", "Stability", "For noise", "Beyond chance"]
        blocks += draft.grid("How stable is the choice of columns?", header, [_stability_cells(row) for row in rows], 2)
        blocks.append(note(_STABILITY))
    return blocks


def _stability_cells(row: StabilityRow) -> list[str]:
    indices = (row["stability"], row["by_chance"], row["beyond_chance"])
    return [row["dataset"], row["method"], f"{row['mean_selected']:.1f} of {row['features']:,}", *map(figure, indices)]


def _confounding(draft: Draft) -> list[Block]:
    if not any(method.confounds for method in draft.view.methods):
        return []
    rows = draft.rows(CONFOUNDS)
    header = ["Dataset", "Method", "Confounds", "Metric", "Removed", "Not removed", "Confounds alone", "Dummy"]
    table = draft.grid("Means over the splits", header, [_confound_cells(row) for row in rows], 4)
    return [*table, *(Text(row["verdict"], draft.subject(row, "method")) for row in rows)]


def _confound_cells(row: ConfoundRow) -> list[str]:
    means = (row["mean"], row["not_removed"], row["confounds_alone"], row["dummy"])
    return [row["dataset"], row["method"], in_words(row["confounds"]), row["metric"], *map(figure, means)]


USED_FEATURES = Section(id="features", title="Features", build=_used_features)
CONFOUNDING = Section(id="confounds", title="Confounds", build=_confounding)
