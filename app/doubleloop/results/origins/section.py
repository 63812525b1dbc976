"""The report's sections on the origins. It has the first where they are like clinics, and otherwise the second."""

from doubleloop.inference.independence import has_large_origins
from doubleloop.rendering.document import Block, note
from doubleloop.rendering.typeset import span, with_interval
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.origins.dots import ORIGINS
from doubleloop.results.origins.forest import FOREST
from doubleloop.results.origins.heterogeneity import HETEROGENEITY, HeterogeneityRow

_MOST_IN_A_FOREST = 30

_POOLED = (
    "The pooled score weighs each origin by how sure its own score is, and takes the fitted models as given. So it "
    "differs from the plain mean, where each counts alike. The prediction interval, very wide with few, is for one new "
    "origin. I\u00b2 is the share of the variation between the origins that chance does not explain."
)


def _new_origin(draft: Draft) -> list[Block]:
    clinics = {entry.name: entry.origin_count or 0 for entry in draft.view.entries if has_large_origins(entry.problem)}
    if not clinics:
        return []
    rows = [row for row in draft.rows(HETEROGENEITY, one_metric=True) if row["dataset"] in clinics]
    if all(row["estimate"] is None for row in rows):
        return []
    header = ["Dataset", "Method", "Metric", "Origins", "Pooled (95% interval)", "At a new origin", "I\u00b2"]
    plot = FOREST if max(clinics.values()) <= _MOST_IN_A_FOREST else ORIGINS
    return [
        *draft.grid("Random-effects meta-analysis", header, [_cells(row) for row in rows], 3),
        note(_POOLED),
        *draft.reasons(rows, "method"),
        *draft.picture(plot, "Scores by origin"),
    ]


def _cells(row: HeterogeneityRow) -> list[str]:
    return [
        row["dataset"],
        row["method"],
        row["metric"],
        str(row["groups"]),
        with_interval(row["estimate"], row["ci_low"], row["ci_high"]),
        span(row["prediction_low"], row["prediction_high"]),
        "n/a" if row["i2"] is None else f"{row['i2']:.0%}",
    ]


def _each_origin(draft: Draft) -> list[Block]:
    if any(chapter.id == NEW_ORIGIN.id for chapter in draft.chapters):
        return []
    return draft.picture(ORIGINS, "Scores by origin")


NEW_ORIGIN = Section(id="new-origin", title="Each origin, and a new one", build=_new_origin)
EACH_ORIGIN = Section(id="each-origin", title="Each origin", build=_each_origin)
