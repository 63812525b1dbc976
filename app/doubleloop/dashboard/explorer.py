"""Any plot or table of an experiment or an evaluation, with a form for its options."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from doubleloop.api.auditing import count_as_download
from doubleloop.api.common import Services
from doubleloop.api.queries import PlotQuery, plot_options, table_query
from doubleloop.api.turns import in_turn
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, checked, filled_in, page
from doubleloop.errors import Conflict, Invalid, NotFound, unknown
from doubleloop.results import PLOTS, TABLES, plots_of
from doubleloop.results.base import Result
from doubleloop.results.options import ClassOptions
from doubleloop.results.subgroups.table import SubgroupOptions
from doubleloop.results.view import Filters, View
from doubleloop.services.results.cohort import open_evaluation
from doubleloop.services.results.study import open_experiment

router = APIRouter(route_class=PageRoute, dependencies=[in_turn("tables")])

_MOST_CHOICES = 500

Opener = Callable[[Filters], View]


@dataclass(frozen=True)
class Control:
    """A field of the form: a list of choices, each with its words, or else a number to type."""

    name: str
    title: str
    choices: Mapping[str, str] | None = None
    # What leaving it empty means.
    default: str = "Default"


@router.get("/experiments/{id}/plots/{kind}")
def plot(id: str, kind: str, service: Services, request: Request) -> Response:
    """One plot of an experiment, or why it cannot be drawn with these options."""
    return _plot_page(request, kind, partial(open_experiment, service, id), f"/experiments/{id}")


@router.get("/experiments/{id}/tables/{name}")
def table(id: str, name: str, service: Services, request: Request) -> Response:
    """The first rows of one table of an experiment, or why there is none with these options."""
    return _table_page(request, name, partial(open_experiment, service, id), f"/experiments/{id}")


@router.get("/models/{model}/evaluations/{id}/plots/{kind}")
def evaluation_plot(model: str, id: str, kind: str, service: Services, request: Request) -> Response:
    """One plot of an evaluation, or why it cannot be drawn with these options."""
    return _plot_page(request, kind, partial(open_evaluation, service, model, id), f"/models/{model}")


@router.get("/models/{model}/evaluations/{id}/tables/{name}")
def evaluation_table(model: str, id: str, name: str, service: Services, request: Request) -> Response:
    """The first rows of one table of an evaluation, or why there is none with these options."""
    return _table_page(request, name, partial(open_evaluation, service, model, id), f"/models/{model}")


def _plot_page(request: Request, kind: str, open_view: Opener, back: str) -> Response:
    whole = open_view(Filters())
    plot = _served_for(whole, "plot", kind, PLOTS)
    values = _form(request, whole, plot, {})
    try:
        query = checked(PlotQuery, values["given"])
        values["left_out"] = plot.drawing(plot.asked(open_view(query.filters()), plot_options(query))).left_out
    except (Invalid, Conflict) as error:
        values["error"] = error
    return page(request, "plot.html", result=plot, others=plots_of(whole), back=back, **values)


def _table_page(request: Request, name: str, open_view: Opener, back: str) -> Response:
    whole = open_view(Filters())
    table = _served_for(whole, "table", name, TABLES)
    if table.shows_rows:
        count_as_download(request)
    values = _form(request, whole, table, table.usual_options)
    try:
        query = checked(table_query(table), values["given"])
        options = {name: getattr(query, name) for name in table.options.model_fields}
        lines = table.rows(open_view(query.filters()), **options).file_lines()
        values |= {"header": next(lines), "rows": list(islice(lines, MOST_ROWS))}
    except (Invalid, Conflict) as error:
        values["error"] = error
    return page(request, "table.html", result=table, back=back, **values)


AResult = TypeVar("AResult", bound=Result[Any])


def _served_for(view: View, what: str, id: str, results: Mapping[str, AResult]) -> AResult:
    served = {id: result for id, result in results.items() if result.suits_cohorts or not view.source.is_cohort}
    if id not in served:
        raise NotFound(unknown(what, id, served))
    return served[id]


def _form(request: Request, view: View, result: Result[Any], usual: Mapping[str, Any]) -> dict[str, Any]:
    """The values for a page: the form's controls, and what they are set to."""
    controls = [control for control in _controls(view, result) if control.choices != {}]
    names = {control.name for control in controls}
    given = {**usual, **{name: value for name, value in filled_in(request).items() if name in names}}
    has_default = any(entry.positive or entry.problem.is_binary for entry in view.entries)
    if issubclass(result.options, ClassOptions) and "label" in names and not has_default:
        given.setdefault("label", next(iter(_classes(view, result))))
    if issubclass(result.options, SubgroupOptions) and not view.source.subgroups:
        given = _first_with_groups(view) | given
    return {"view": view, "controls": controls, "given": given, "query": urlencode(given)}


def _first_with_groups(view: View) -> dict[str, str]:
    """A column to start the subgroups from: the first category among the features, or else the origin."""
    entry = view.entries[0]
    names = [*(column.name for column in entry.problem.categorical), entry.spec.origin]
    return {"by": names[0]} if names[0] else {}


def _controls(view: View, result: Result[Any]) -> Iterator[Control]:
    entries = view.entries
    has_origins = any(entry.problem.origins for entry in entries)
    if len(entries) > 1:
        yield Control("dataset", "Dataset", _as_choices(entry.name for entry in entries), "All")
    if "method" in result.heeds and not view.source.is_cohort:
        yield Control("method", "Method", _as_choices(method.name for method in view.methods), "All")
    if "metric" in result.heeds:
        yield Control("metric", "Metric", _as_choices(metric for entry in entries for metric in entry.metrics))
    if "weight" in result.heeds and has_origins:
        yield Control("weight", "Count once", {"origin": "Each origin"}, "Each row")
    for name, option in result.options.model_fields.items():
        title = option.title or name
        if name == "label":
            yield Control(name, title, _classes(view, result))
        elif name == "by":
            yield Control(name, title, _columns(view))
        elif name == "scope":
            choices = {"these_origins": "Did the fitted models differ here?"} if has_origins else {}
            yield Control(name, title, choices, "Which will do better on new data?")
        elif option.annotation is bool:
            yield Control(name, title, {"true": "Yes", "false": "No"})
        else:
            yield Control(name, title)


def _classes(view: View, result: Result[Any]) -> dict[str, str]:
    """Any class, where the result sets one against the rest; and otherwise the labels of a multi-label target."""
    of_any_class = issubclass(result.options, ClassOptions)
    problems = (entry.problem for entry in view.entries)
    return _as_choices(name for problem in problems for name in (problem.classes if of_any_class else problem.labels))


def _columns(view: View) -> dict[str, str]:
    try:
        return _as_choices(column.name for entry in view.entries for column in entry.table.columns[:_MOST_CHOICES])
    except Conflict:  # An evaluation outlasts its dataset.
        return {}


def _as_choices(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}
