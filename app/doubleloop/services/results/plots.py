"""Gather what a plot shows, and have it drawn."""

from functools import partial

from doubleloop.errors import Invalid, NotFound, unknown
from doubleloop.reports.boxplot import Panel, draw_boxplot
from doubleloop.reports.figures import ImageFormat, Look, render, wrapped
from doubleloop.services.results.scores import positive_of, split_score
from doubleloop.services.results.view import View
from doubleloop.spec.metrics import METRICS

_MOST_BOXES = 600


def check_kind(kind: str) -> None:
    if kind != "boxplot":
        raise NotFound(unknown("plot", kind, ["boxplot"]))


def plot(view: View, kind: str, format: ImageFormat, look: Look) -> bytes:
    check_kind(kind)
    return render(partial(draw_boxplot, panels=_panels(view)), format, look, complete=view.complete)


def _panels(view: View) -> list[Panel]:
    tracks = list(view.tracks())
    if len(tracks) > _MOST_BOXES:
        raise Invalid.at("dataset", f"A plot holds at most {_MOST_BOXES} boxes. Filter by dataset or method.")
    panels: dict[int, Panel] = {}
    for track in tracks:
        entry = track.entry
        index, metric = view.metrics(entry)[0]
        remarks = [
            "lower is better" if METRICS[metric].loss else None,
            wrapped(f"positive: {positive_of(entry)}", 30, 1)
            if METRICS[metric].needs_positive and positive_of(entry)
            else None,
            "each origin counted once" if view.filters.origins_once else None,
        ]
        label = "\n".join([f"test {metric.replace('_', ' ')}", *filter(None, remarks)])
        panel = panels.setdefault(entry.index, Panel(entry.name, label, view.planned_splits(entry), {}))
        cells = view.outer_cells(track, outputs=view.filters.origins_once)
        values = (split_score(view, track, cell, index).value for cell in cells)
        panel.scores[track.names["method"]] = [value for value in values if value is not None]
    return list(panels.values())
