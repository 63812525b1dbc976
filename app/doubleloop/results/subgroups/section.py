"""The section on the experiment's own subgroups, and the tables of subgroups that the manuscripts share."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from doubleloop.errors import Conflict
from doubleloop.rendering.document import Block, Grid, note
from doubleloop.rendering.typeset import in_two_decimals
from doubleloop.results.answer.recommendation import recommended_track
from doubleloop.results.base import Section
from doubleloop.results.draft import Draft
from doubleloop.results.scores.performance import has_clinics
from doubleloop.results.subgroups.figures import SMALL, title_of
from doubleloop.results.subgroups.plot import SUBGROUPS_PLOT, group_label, main_figures
from doubleloop.results.subgroups.table import SUBGROUPS, SubgroupRow
from doubleloop.results.view import View

_SMALL = f"* A small group, with fewer than {SMALL} rows in all or with one of the outcomes. Its figures are rough."


def stored_subgroups(view: View, threshold: float | None) -> list[SubgroupRow]:
    """The rows of the experiment's own subgroups. There are none for a cohort whose dataset is gone."""
    try:
        return SUBGROUPS.rows(view, threshold=threshold).as_list() if view.source.subgroups else []
    except Conflict:
        return []


def subgroups_grid(view: View, caption: str, rows: Sequence[SubgroupRow]) -> Grid:
    """One method's main figures in each group, with a line for each gap."""
    metrics = main_figures(rows)
    lines = []
    for _, of_group in groupby(rows, itemgetter("column", "group")):
        by_metric = {row["metric"]: row for row in of_group}
        first = by_metric[metrics[0]]
        shown = [by_metric[metric] for metric in metrics]
        size = f"{first['rows']:,}" if first["cases"] is None else f"{first['rows']:,} ({first['cases']:,})"
        values = [in_two_decimals(row["value"], row["ci_low"], row["ci_high"]) for row in shown]
        lines.append([group_label(view, first) + ("*" if first["small"] else ""), size, *values])
        if first["group"] != first["reference"]:
            reference = view.words.value(first["column"], first["reference"] or "")
            gaps = [in_two_decimals(row["gap"], row["gap_low"], row["gap_high"]) for row in shown]
            lines.append([f"\u2003vs\u00a0{reference}", "", *gaps])
    counted = "n" if rows[0]["cases"] is None else "n (events)"
    notes = [
        "A line with \u201cvs\u201d gives the group above it less the named one.",
        "A group's predictions are taken together.",
    ]
    if any(row["ci_low"] is not None for row in rows):
        notes.append("Each figure has its 95% interval.")
    if not view.source.is_cohort and any(has_clinics(entry) for entry in view.entries):
        notes.append("They mix the origins, so a gap may also reflect where a group's rows came from.")
    if any(row["small"] for row in rows):
        notes.append(_SMALL)
    return Grid(caption, ["Group", counted, *map(title_of, metrics)], lines, notes=notes)


def subgroup_blocks(draft: Draft, subject: str) -> list[Block]:
    """The table and the plot of the stored subgroups, for a view of one method on one dataset."""
    rows = stored_subgroups(draft.view, draft.threshold)
    if not rows:
        return []
    title = f"Subgroups, {subject}"
    return [subgroups_grid(draft.view, title, rows), *draft.picture(SUBGROUPS_PLOT, title, threshold=draft.threshold)]


def _subgroups(draft: Draft) -> list[Block]:
    blocks: list[Block] = []
    for entry in draft.view.entries if draft.view.source.subgroups else ():
        if track := recommended_track(draft.view, entry):
            of_track = Draft(draft.view.filtered(**track.names), draft.threshold)
            blocks += subgroup_blocks(of_track, f"{track.spec.name} on {entry.name}")
    return [*blocks, note("These are of the recommended method.")] if blocks else []


FOR_WHOM = Section(id="subgroups", title="Subgroups", build=_subgroups, in_supplement=False)
