"""Gather what each plot shows, and have it drawn. A plot that does not apply says why."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from doubleloop.errors import Invalid, NotFound, listed, quoted, unknown
from doubleloop.protocol.pooling import Pool
from doubleloop.protocol.scoring import score
from doubleloop.reports.plots.boxplot import Panel, draw_boxplot
from doubleloop.reports.plots.curves import CurvePanel, draw_curves
from doubleloop.reports.plots.differences import draw_critical_difference, draw_differences
from doubleloop.reports.plots.figures import ImageFormat, Look, metric_label, render
from doubleloop.reports.plots.matrices import Surface, draw_confusion, draw_surfaces
from doubleloop.reports.plots.origins import draw_origins, draw_splits
from doubleloop.services.results import comparisons, predictions, ranks, scores, splits, tuning
from doubleloop.services.results.view import Key, TrackView, View
from doubleloop.services.stored import StoredEntry
from doubleloop.spec.labels import label_of
from doubleloop.spec.metrics import METRICS

Drawing = Callable[[Figure], None]

_OF_SCORES = ("boxplot", "differences", "critical-difference", "origins")
_MOST_MARKS = 600
_MOST_PANELS = 60
_MOST_LINES = 120


@dataclass(frozen=True)
class Subject:
    """The options that only some plots have."""

    label: str | None = None
    by: str | None = None
    rope: float | None = None


def check_kind(kind: str) -> None:
    if kind not in PLOTS:
        raise NotFound(unknown("plot", kind, PLOTS))


def plot(view: View, kind: str, format: ImageFormat, look: Look, subject: Subject) -> bytes:
    remark = "Each origin counts once." if view.filters.origins_once else None
    return render(drawing(view, kind, subject), format, look, complete=view.complete, remark=remark)


def drawing(view: View, kind: str, subject: Subject) -> Drawing:
    check_kind(kind)
    if view.filters.origins_once and kind not in _OF_SCORES:
        raise Invalid.at("weight", f"This plot counts rows. Leave weight out, or plot one of {listed(_OF_SCORES)}.")
    _limit(len(list(view.tracks())), _MOST_MARKS, "methods on datasets")
    return PLOTS[kind](view, subject)


def _limit(count: int, most: int, what: str) -> None:
    if not 0 < count <= most:
        cause = f"This plot holds at most {most} {what}. Filter it, or fetch the table."
        raise Invalid.at("kind", cause if count else f"There are no {what} to plot.")


def _by_dataset(view: View, keyed: Iterable[tuple[Key, Mapping[str, Any]]], what: str) -> dict[str, list[Any]]:
    """The rows of each dataset's first metric, or of the one asked for."""
    first, found = {entry.name: view.metrics(entry)[0][1] for entry in view.entries}, defaultdict(list)
    for _, row in keyed:
        if row.get("metric") in (None, first[row["dataset"]]):
            found[row["dataset"]].append(row)
            _limit(len(found[row["dataset"]]), _MOST_LINES * (4 if "group" in row else 1), what)
    _limit(len(found), _MOST_PANELS, f"datasets with {what}")
    return found


def _boxplot(view: View, _: Subject) -> Drawing:
    panels: dict[int, Panel] = {}
    for track in view.tracks():
        entry, (index, metric) = track.entry, view.metrics(track.entry)[0]
        label = f"test {metric_label(metric, entry.positive)}" + "\nlower is better" * METRICS[metric].loss
        panel = panels.setdefault(entry.index, Panel(entry.name, label, view.planned_splits(entry), {}))
        cells = view.outer_cells(track, outputs=view.filters.origins_once)
        values = (scores.split_score(view, track, cell, index).value for cell in cells)
        panel.scores[track.names["method"]] = [value for value in values if value is not None]
    return partial(draw_boxplot, panels=list(panels.values()))


def _differences(view: View, subject: Subject) -> Drawing:
    rows = comparisons.comparison(view, subject.rope).items(())
    return partial(draw_differences, by_dataset=_by_dataset(view, rows, "pairs of methods"))


def _critical_difference(view: View, _: Subject) -> Drawing:
    if view.filters.method is not None:
        raise Invalid.at("method", "The diagram ranks all the methods. Leave method out.")
    return partial(draw_critical_difference, rows=ranks.ranks(view).rows())


def _tuning(view: View, _: Subject) -> Drawing:
    surfaces = [surface for track in tuning.tuned_tracks(view) if (surface := _surface(view, track))]
    _limit(len(surfaces), _MOST_PANELS, "tuned methods with finished cells")
    return partial(draw_surfaces, surfaces=surfaces)


def _surface(view: View, track: TrackView) -> Surface | None:
    candidates, metric, means = track.order.candidates, track.entry.metrics[0], view.candidate_means(track)
    if not means:
        return None
    tried: dict[str, list[Any]] = {}
    for key in track.order.tuned_keys:
        values = {json.dumps(each.get(key, "-")): each.get(key, "-") for each in candidates}.values()
        tried[key] = sorted(values, key=lambda value: value if type(value) in (int, float) else np.inf)
    varied = sorted((key for key in tried if len(tried[key]) > 1), key=lambda key: -len(tried[key])) or list(tried)[:1]
    if not varied:
        return None
    axes = {key: tried[key] for key in varied[:2]}
    shape = (1, *map(len, axes.values()))[:0:-1] if len(axes) == 2 else (1, len(axes[varied[0]]))
    _limit(max(shape), 500, "values of a parameter")

    def place(candidate: int) -> tuple[int, int]:
        x, y, *_ = (
            *(list(map(repr, values)).index(repr(candidates[candidate].get(key, "-"))) for key, values in axes.items()),
            0,
        )
        return y, x

    grid, chosen, better = np.full(shape, np.nan), np.zeros(shape, int), np.fmin if METRICS[metric].loss else np.fmax
    for candidate, mean in means.items():
        grid[place(candidate)] = better(grid[place(candidate)], mean)
    for cell in view.outer_cells(track):
        if cell.candidate is not None:
            chosen[place(cell.candidate)] += 1
    title = f"{track.entry.name}: {track.names['method']}"
    return Surface(title, metric, METRICS[metric].loss, axes, grid, chosen, len(varied) > 2)


def _confusion(view: View, _: Subject) -> Drawing:
    rows = predictions.confusion(view).rows(_MOST_PANELS + 1)
    _limit(len(rows), _MOST_PANELS, "matrices")
    return partial(draw_confusion, rows=rows)


def _curves(kind: str, view: View, subject: Subject) -> Drawing:
    entries = [entry for entry in view.entries if entry.spec.task != "regression"]
    _limit(len(entries), _MOST_PANELS, "datasets with classes")
    panels = [_curve_panel(kind, view, entry, subject.label) for entry in entries]
    if all(isinstance(data, str) for panel in panels for data in panel.methods.values()):
        causes = listed({str(data) for panel in panels for data in panel.methods.values()})
        raise Invalid.at("kind", f"No method has a curve: {causes}. For probabilities, add calibration to a method.")
    return partial(draw_curves, kind=kind, panels=panels)


def _curve_panel(kind: str, view: View, entry: StoredEntry, given: str | None) -> CurvePanel:
    problem = entry.problem
    symmetric = kind != "precision-recall" and problem.task == "classification" and len(problem.classes) == 2
    label = given if given in (None, *problem.classes) else label_of(given or "")
    label = label or problem.positive_label or (problem.classes[1] if symmetric else None)
    if label is None or label not in problem.classes:
        choices = f"{quoted(entry.name)} has {listed(problem.classes)}"
        raise Invalid.at("label", f"A curve shows one class against the rest, and {choices}. Name one in label.")
    code, panel = problem.classes.index(label), CurvePanel(f"{entry.name} (class {label})", {}, False)
    for track in (track for track in view.tracks() if track.entry is entry):
        pool, name = Pool(problem, list(view.tested(track))), track.names["method"]
        found = pool.parts and (pool.output.probability if kind == "calibration" else pool.output.ranking)
        if not isinstance(found, np.ndarray):
            panel.methods[name] = "no probabilities" if pool.parts else "no results"
            continue
        y = problem.y[pool.positions]
        truth = y[:, code] == 1 if y.ndim == 2 else y == code
        pooled = pool.score("roc_auc")
        if truth.all() or not truth.any():
            panel.methods[name] = "one class tested"
        elif pooled.value is None and score("roc_auc", problem, y, pool.output).value is not None:
            panel.methods[name] = "below chance from pooling"
        else:
            panel.methods[name] = truth, np.nan_to_num(found[:, code], nan=np.nanmin(found) - 1)
            panel = replace(panel, biased=panel.biased or bool(pooled.value is not None and pooled.reason))
    return panel


def _origins(view: View, subject: Subject) -> Drawing:
    rows = scores.group_scores(view, subject.by).items(())
    return partial(draw_origins, by_dataset=_by_dataset(view, rows, "scores by origin"))


def _splits(view: View, _: Subject) -> Drawing:
    return partial(draw_splits, by_dataset=_by_dataset(view, splits.splits(view, inner=False).items(()), "splits"))


PLOTS: dict[str, Callable[[View, Subject], Drawing]] = {
    "boxplot": _boxplot,
    "differences": _differences,
    "critical-difference": _critical_difference,
    "tuning": _tuning,
    "confusion": _confusion,
    **{kind: partial(_curves, kind) for kind in ("roc", "precision-recall", "calibration")},
    "origins": _origins,
    "splits": _splits,
}
