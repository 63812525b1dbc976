"""The sections on what carries the prediction, and on whether it is better than chance."""

from collections.abc import Iterator
from functools import partial

from doubleloop.reports.document import Block, Picture, Section, Text, note
from doubleloop.reports.plots.figures import Look
from doubleloop.reports.typeset import figure, in_words
from doubleloop.services.analyses import KINDS, jobs
from doubleloop.services.analyses.jobs import AnalysisInfo
from doubleloop.services.context import Service
from doubleloop.services.report.draft import Draft
from doubleloop.services.results import confounds, features

_STABILITY = (
    "Nogueira's index is 1 where every split chooses the same columns. The training sets overlap, so even pure noise "
    "scores above 0: the last column takes that as its 0."
)
_COEFFICIENTS = (
    "A coefficient is 0 in a split that left its column out. After standardize, a unit is one standard deviation of "
    "the training rows. The SD shows how the fits vary, and is no standard error."
)


def used_features(draft: Draft) -> Section:
    """The leading columns of each method that chooses among them or is linear, and how stable the choice is."""
    if not (blocks := draft.picture("features", "Features")):
        return Section("Features", [])
    blocks.append(note(_COEFFICIENTS))
    rows = [row for row in features.stability(draft.view).rows(draft.most_rows) if row["stability"] is not None]
    cells = [
        [
            row["dataset"],
            row["method"],
            f"{row['mean_selected']:.1f} of {row['features']:,}",
            *(figure(row[name]) for name in ("stability", "by_chance", "beyond_chance")),
        ]
        for row in rows
    ]
    header = ["Dataset", "Method", "Columns used", "Stability", "For noise", "Beyond chance"]
    blocks += draft.grid("How stable is the choice of columns?", header, cells, 2) + [note(_STABILITY)] * bool(rows)
    return Section("Features", blocks)


def confounding(draft: Draft) -> Section:
    """Each method that has confounds, beside its rivals."""
    if not any(method.confounds for method in draft.view.experiment.methods):
        return Section("Confounds", [])
    rows = confounds.confounds(draft.view).rows(draft.most_rows)
    cells = [
        [
            *(row["dataset"], row["method"], in_words(row["confounds"]), row["metric"]),
            *(figure(row[name]) for name in ("mean", "not_removed", "confounds_alone", "dummy")),
        ]
        for row in rows
    ]
    header = ["Dataset", "Method", "Confounds", "Metric", "Removed", "Not removed", "Confounds alone", "Dummy"]
    said = [Text(row["verdict"], draft.subject(row, "method")) for row in rows]
    return Section("Confounds", [*draft.grid("Means over the splits", header, cells, 4), *said])


def analyses(draft: Draft) -> list[Section]:
    """A section for each kind. Every analysis is shown, as choosing among them would bias the report."""
    service = draft.view.service
    found = jobs.listing(draft.view.service, draft.view.id)
    return [
        Section(kind.title, [block for info in found if info.kind == name for block in _blocks(service, info)])
        for name, kind in KINDS.items()
    ]


def _blocks(service: Service, info: AnalysisInfo) -> Iterator[Block]:
    subject = f"{info.method} on {info.dataset}"
    if info.verdict is None:
        progress = f"{info.progress.done:,} of {info.progress.total:,} cells are done"
        yield Text(info.error or f"The analysis is {info.status}, and not finished: {progress}.", subject, "quiet")
        return
    found = jobs.results(service, info.id)
    yield Text(info.verdict, subject, "verdict")
    yield from (Text(each.message) for each in info.warnings if each.message not in info.verdict)
    yield note(found.describe())
    yield from found.blocks()
    if found.has_scores:
        yield Picture(
            f"{found.plot_title}, {subject}", f"/v1/analyses/{info.id}/plot", partial(jobs.plot, found, "svg", Look())
        )
