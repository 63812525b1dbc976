"""Any plot or table of an experiment, with a form for its options."""

from collections.abc import Collection
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from doubleloop.api.common import Services
from doubleloop.api.documents import PlotQuery
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, checked, filled_in, page
from doubleloop.errors import Conflict, Invalid, NotFound, unknown
from doubleloop.services.results import plots
from doubleloop.services.results.curves import CURVE_METRICS
from doubleloop.services.results.downloads import DOWNLOADS
from doubleloop.services.results.options import OF_NO_METRIC, TAKEN_BY
from doubleloop.services.results.view import Filters, View

router = APIRouter(prefix="/experiments/{id}", route_class=PageRoute)

PLOT_TITLES = {
    "boxplot": "Scores by split",
    "differences": "Paired differences",
    "critical-difference": "Ranks across datasets",
    "tuning": "Tuning surfaces",
    "confusion": "Confusion matrices",
    "roc": "ROC curves",
    "precision-recall": "Precision and recall",
    "calibration": "Calibration plot",
    "decision-curve": "Decision curves",
    "kaplan-meier": "Kaplan-Meier curves",
    "origins": "Scores by origin or group",
    "forest": "Forest plot",
    "features": "Features",
    "splits": "The splits",
}
_MOST_CHOICES = 500


def plot_links(view: View) -> dict[str, str]:
    """The title of each plot that may suit the experiment, by its kind."""
    tasks = [entry.task for entry in view.entries]
    lacking: set[str] = set()
    if not any(task.has_classes for task in tasks):
        lacking |= {"confusion", *CURVE_METRICS}
    if not any(task.has_times for task in tasks):
        lacking.add("kaplan-meier")
    if len(tasks) == 1:
        lacking.add("critical-difference")
    return {kind: PLOT_TITLES[kind] for kind in plots.PLOTS if kind not in lacking}


@router.get("/plots/{kind}", dependencies=[in_turn("tables")])
def plot(id: str, kind: str, service: Services, request: Request) -> Response:
    """One plot, or why it cannot be drawn with these options."""
    if kind not in PLOT_TITLES:
        raise NotFound(unknown("plot", kind, PLOT_TITLES))
    whole = View(service, id, Filters())
    takes = ["metric"] * (kind not in OF_NO_METRIC) + [name for name, kinds in TAKEN_BY.items() if kind in kinds]
    values = _form(whole, request, takes, needs_class=kind in CURVE_METRICS)
    try:
        query = checked(PlotQuery, values["given"])
        values["left_out"] = plots.drawing(View(service, id, query.filters()), kind, query.subject()).left_out
    except (Invalid, Conflict) as error:
        values["error"] = error
    return page(request, "plot.html", kind=kind, title=PLOT_TITLES[kind], others=plot_links(whole), **values)


@router.get("/tables/{name}", dependencies=[in_turn("tables")])
def table(id: str, name: str, service: Services, request: Request) -> Response:
    """The first rows of one table, or why there is none with these options."""
    if (download := DOWNLOADS.get(name)) is None:
        raise NotFound(unknown("table", name, DOWNLOADS))
    takes = ["metric", "weight"] * download.has_scores + list(download.arguments)
    values = _form(View(service, id, Filters()), request, takes, needs_class="label" in takes)
    try:
        query = checked(PlotQuery, values["given"])
        rows = download.table(View(service, id, query.filters()), query.subject()).file_rows()
        values |= {"header": next(rows), "rows": list(islice(rows, MOST_ROWS))}
    except (Invalid, Conflict) as error:
        values["error"] = error
    return page(request, "table.html", name=name, title=download.title, **values)


def _form(view: View, request: Request, takes: Collection[str], *, needs_class: bool) -> dict[str, Any]:
    """The choices for each option, and those that were made."""
    entries = view.entries
    labelled = [entry.problem for entry in entries if needs_class or entry.task.has_several_targets]
    found = {
        "dataset": [entry.name for entry in entries] * (len(entries) > 1),
        "method": [method.name for method in view.experiment.methods],
        "metric": [metric for entry in entries for _, metric in view.metrics(entry)],
        "label": [label for problem in labelled if problem.task.has_classes for label in problem.classes],
        "by": [column.name for entry in entries for column in entry.table.columns[:_MOST_CHOICES]],
        "weight": ["origin"] * any(entry.problem.origins for entry in entries),
        "scope": ["these_origins"] * any(entry.problem.origins for entry in entries),
    }
    offered = ("dataset", "method", *takes)
    choices = {name: list(dict.fromkeys(found[name])) for name in offered if found.get(name)}
    given = {name: value for name, value in filled_in(request).items() if name in offered}
    if needs_class and "label" in choices and not any(problem.positive_label for problem in labelled):
        given.setdefault("label", choices["label"][0])
    return {"view": view, "choices": choices, "has_rope": "rope" in takes, "given": given, "query": urlencode(given)}
