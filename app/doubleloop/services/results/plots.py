"""Gather what each plot shows, and have it drawn. A plot that does not apply says why."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from matplotlib.figure import Figure

from doubleloop.errors import Invalid, NotFound, listed, quoted, unknown
from doubleloop.inference.risk_groups import risk_groups
from doubleloop.learners.catalogue import is_baseline
from doubleloop.reports.plots.analyses import MOST_SHOWN, draw_features
from doubleloop.reports.plots.boxplot import Panel, draw_boxplot
from doubleloop.reports.plots.confusion import draw_confusion
from doubleloop.reports.plots.curves import draw_curves
from doubleloop.reports.plots.differences import draw_critical_difference, draw_differences
from doubleloop.reports.plots.figures import ImageFormat, Look, metric_label, render
from doubleloop.reports.plots.forest import Forest, draw_forests
from doubleloop.reports.plots.kaplan_meier import draw_kaplan_meier
from doubleloop.reports.plots.origins import draw_origins, draw_splits
from doubleloop.reports.plots.risks import draw_calibration, draw_decision_curves
from doubleloop.reports.plots.tuning import draw_tuning
from doubleloop.reports.rows import external_note
from doubleloop.resampling.spec import load
from doubleloop.services.results import (
    comparisons,
    confusion,
    features,
    origins,
    ranks,
    scores,
    splits,
    tuning,
)
from doubleloop.services.results.curves import CURVE_METRICS, curve_panels, risk_panels, shown_classes
from doubleloop.services.results.options import Subject, check_plot_options
from doubleloop.services.results.ranking import ranking
from doubleloop.services.results.table import Key
from doubleloop.services.results.tuning_panels import tuning_panels
from doubleloop.services.results.view import View
from doubleloop.tasks import METRICS

_MOST_MARKS = 600
_MOST_PANELS = 60
_MOST_LINES = 120
_OF_RISKS: dict[str, Callable[..., None]] = {"calibration": draw_calibration, "decision-curve": draw_decision_curves}


@dataclass(frozen=True)
class Drawing:
    """A plot that is ready to be drawn, and a sentence on each thing that it leaves out."""

    draw: Callable[[Figure], None]
    left_out: Sequence[str] = ()


def check(view: View, kind: str, subject: Subject) -> Subject:
    """The options that the plot uses. Refuses a plot that does not exist, or an option that it cannot honour."""
    if kind not in PLOTS:
        raise NotFound(unknown("plot", kind, PLOTS))
    return check_plot_options(view, kind, subject)


def plot(view: View, kind: str, format: ImageFormat, look: Look, subject: Subject) -> bytes:
    """The bytes of one kind of plot, as an image in this format."""
    return image(view, drawing(view, kind, subject), format, look)


def image(view: View, found: Drawing, format: ImageFormat, look: Look) -> bytes:
    """The drawing as a file."""
    remark = "Each origin counts once." if view.filters.origins_once else None
    weighted = dict.fromkeys(entry.spec.row_weight for entry in view.entries if entry.spec.row_weight)
    notes = [*[f"Rows are weighted by {listed(weighted)}."] * bool(weighted), *found.left_out]
    notes = [external_note(view.external_shown)] * bool(view.external_shown) + notes
    return render(found.draw, format, look, complete=view.complete, remark=remark, notes=notes)


def drawing(view: View, kind: str, subject: Subject) -> Drawing:
    """One kind of plot, ready to render. Refuses a plot that does not apply, or that would hold too much."""
    subject = check(view, kind, subject)
    _limit(len(list(view.tracks())), _MOST_MARKS, "methods on datasets")
    return PLOTS[kind](view, subject)


def _absent(view: View, shown: Container[str], cause: str) -> list[str]:
    names = [entry.name for entry in view.entries if entry.name not in shown]
    return [f"Left out, {cause}: {listed(names)}."] * bool(names)


def _limit(count: int, most: int, what: str) -> None:
    if not 0 < count <= most:
        cause = f"This plot holds at most {most} {what}. Filter it, or fetch the table."
        raise Invalid.at("kind", cause if count else f"There are no {what} to plot.")


def _by_dataset(view: View, keyed: Iterable[tuple[Key, Mapping[str, Any]]], what: str) -> dict[str, list[Any]]:
    """The rows of each dataset's first metric, or of the one asked for."""
    first = {entry.name: view.metrics(entry)[0][1] for entry in view.entries}
    found = defaultdict(list)
    for _, row in keyed:
        if row.get("metric") in (None, first[row["dataset"]]):
            found[row["dataset"]].append(row)
            _limit(len(found[row["dataset"]]), _MOST_LINES * (4 if "group" in row else 1), what)
    _limit(len(found), _MOST_PANELS, f"datasets with {what}")
    return found


def _boxplot(view: View, _: Subject) -> Drawing:
    panels: dict[int, Panel] = {}
    for track in view.tracks():
        entry = track.entry
        index, metric = view.metrics(track.entry)[0]
        label = f"test {metric_label(metric, entry.positive)}"
        # A loss in the target's units has a scale of its own on each dataset.
        scale = metric + f" of {entry.name}" * (entry.task.has_units and METRICS[metric].loss)
        panel = panels.setdefault(entry.index, Panel(entry.name, label, view.planned_splits(entry), {}, scale))
        cells = view.outer_cells(track, outputs=view.filters.origins_once)
        values = (scores.split_score(view, track, cell, index).value for cell in cells)
        panel.scores[track.names["method"]] = [value for value in values if value is not None]
    return Drawing(partial(draw_boxplot, panels=list(panels.values())))


def _differences(view: View, subject: Subject) -> Drawing:
    rows = comparisons.comparison(view.narrowed_to_one_metric(), subject.rope, subject.scope).items(())
    notes = dict.fromkeys(filter(None, (load(entry.outer).why_no_interval for entry in view.entries)))
    return Drawing(partial(draw_differences, by_dataset=_by_dataset(view, rows, "pairs of methods")), list(notes))


def _critical_difference(view: View, _: Subject) -> Drawing:
    found = ranking(view)
    notes = [f"The ranks allow no conclusion: {found.objection}."] if found.objection and view.complete else []
    return Drawing(partial(draw_critical_difference, rows=ranks.rank_rows(view, found)), found.left_out + notes)


def _tuning(view: View, _: Subject) -> Drawing:
    found = [(track, tuning_panels(view, track)) for track in tuning.tuned_tracks(view)]
    surfaces = [panel for _, panels in found for panel in panels]
    _limit(len(surfaces), _MOST_PANELS, "tuned methods with finished cells")
    lacking = [f"{track.entry.name}: {track.names['method']}" for track, surface in found if not surface]
    left_out = [f"Left out, for lack of inner scores to show: {listed(lacking)}."] * bool(lacking)
    return Drawing(partial(draw_tuning, panels=surfaces), left_out)


def _confusion(view: View, subject: Subject) -> Drawing:
    rows: list[Any] = [row for _, row in confusion.confusion(view).items(()) if subject.label in (None, row["label"])]
    _limit(len(rows), _MOST_PANELS, "matrices")
    cause = "for lack of classes" if subject.label is None else "for lack of this label"
    return Drawing(partial(draw_confusion, rows=rows), _absent(view, {row["dataset"] for row in rows}, cause))


def _curves(kind: str, view: View, subject: Subject) -> Drawing:
    shown, left_out = shown_classes(view, kind, subject.label)
    of_risks = kind in _OF_RISKS
    gathered = risk_panels(view, shown, subject.by) if of_risks else curve_panels(view, kind, shown, subject.by)
    panels: list[Any] = list(islice(gathered, _MOST_PANELS + 1))
    _limit(len(panels), _MOST_PANELS, "groups with test predictions" if subject.by else "datasets with classes")
    if all(isinstance(data, str) for panel in panels for data in panel.methods.values()):
        causes = sorted({str(data) for panel in panels for data in panel.methods.values()})
        remedy = " For probabilities, add calibration to a method." * ("no probabilities" in causes)
        raise Invalid.at("kind", f"No method has a curve: {listed(causes)}.{remedy}")
    if subject.by:
        having = {entry.name for entry in view.entries if subject.by in entry.table.by_name}
        left_out += _absent(view, having, f"for lack of the column {quoted(subject.by)}")
    return Drawing(partial(_OF_RISKS.get(kind) or partial(draw_curves, kind=kind), panels=panels), left_out)


def _kaplan_meier(view: View, _: Subject) -> Drawing:
    tracks = [track for track in view.tracks() if track.entry.spec.time and not is_baseline(track.track.method)]
    _limit(len(tracks), _MOST_PANELS, "methods that predict a time to an event")
    pools = {(f"{t.entry.name}: {t.names['method']}", t.entry.spec.time or ""): view.pool(t) for t in tracks}
    panels = {titles: risk_groups(pool) for titles, pool in pools.items() if pool.parts}
    _limit(len(panels), _MOST_PANELS, "test predictions")
    lacking = [title for (title, _), pool in pools.items() if not pool.parts]
    left_out = [f"Left out, for lack of results: {listed(lacking)}."] * bool(lacking)
    left_out += _absent(view, {track.entry.name for track in tracks}, "for lack of times")
    return Drawing(partial(draw_kaplan_meier, panels=panels), left_out)


def _origins(view: View, subject: Subject) -> Drawing:
    found = _by_dataset(view, origins.group_scores(view, subject.by, intervals=False).items(()), "scores by origin")
    rows = [row for own in found.values() for row in own]
    if all(row["pooled"] is None for row in rows):
        raise Invalid.at("kind", f"No group has a {rows[0]['metric']} of its own. {rows[0]['reason']}")
    cause = f"for lack of {f'the column {quoted(subject.by)}' if subject.by else 'origins'} or of results"
    return Drawing(partial(draw_origins, by_dataset=found), _absent(view, found, cause))


def _forest(view: View, subject: Subject) -> Drawing:
    first = view.narrowed_to_one_metric()
    by_dataset = _by_dataset(view, origins.heterogeneity(first, subject.by).items(()), "methods by origin")
    pooled = [row for rows in by_dataset.values() for row in rows]
    if not (usable := [row for row in pooled if row["groups"]]):
        raise Invalid.at("kind", f"No group has an interval to draw. {pooled[0]['reason']}")
    _limit(len(usable), _MOST_PANELS, "methods by origin")
    groups = _by_dataset(view, origins.group_scores(first, subject.by).items(()), "scores by origin")
    forests = [Forest([g for g in groups[row["dataset"]] if g["method"] == row["method"]], row) for row in usable]
    lacking = [f"{row['dataset']}: {row['method']}" for row in pooled if not row["groups"]]
    left_out = [f"Left out, for lack of intervals: {listed(lacking)}."] * bool(lacking)
    return Drawing(partial(draw_forests, forests=forests), left_out + _absent(view, by_dataset, "for lack of groups"))


def _features(view: View, _: Subject) -> Drawing:
    if not view.records_terms():
        raise Invalid.at("kind", features.NOT_RECORDED)
    found = {f"{t.entry.name}: {t.names['method']}": features.leading_rows(view, t, MOST_SHOWN) for t in view.tracks()}
    if not (shown := {title: rows for title, rows in found.items() if rows}):
        raise Invalid.at("kind", "No method selects columns, or has coefficients. An importance analysis suits any.")
    _limit(len(shown), _MOST_PANELS, "methods on datasets")
    return Drawing(partial(draw_features, by_title=shown))


def _splits(view: View, _: Subject) -> Drawing:
    found = _by_dataset(view, splits.splits(view, inner=False).items(()), "splits")
    return Drawing(partial(draw_splits, by_dataset=found))


PLOTS: dict[str, Callable[[View, Subject], Drawing]] = {
    "boxplot": _boxplot,
    "differences": _differences,
    "critical-difference": _critical_difference,
    "tuning": _tuning,
    "confusion": _confusion,
    **{kind: partial(_curves, kind) for kind in CURVE_METRICS},
    "kaplan-meier": _kaplan_meier,
    "origins": _origins,
    "forest": _forest,
    "features": _features,
    "splits": _splits,
}
