"""The routes of every table and plot in the registry: for an experiment, and where they suit it for an evaluation."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from doubleloop.api.auditing import count_as_download
from doubleloop.api.common import Services
from doubleloop.api.images import IMAGES
from doubleloop.api.queries import PlotQuery, plot_options, table_query
from doubleloop.api.serving import UNCHANGED, Served, file_route
from doubleloop.api.tables import add_table_route, answer
from doubleloop.errors import NotFound, unknown
from doubleloop.rendering.figures import ImageFormat
from doubleloop.results import PLOTS, TABLES
from doubleloop.results.base import Plot, ResultTable
from doubleloop.results.view import Filters, View
from doubleloop.services.results.cohort import open_evaluation
from doubleloop.services.results.study import open_experiment

router = APIRouter(tags=["results"], responses=UNCHANGED)

_EXPERIMENT = "/v1/experiments/{id}"
_EVALUATION = "/v1/models/{model}/evaluations/{evaluation}"
_OF_COHORTS = {id: plot for id, plot in PLOTS.items() if plot.suits_cohorts}

Opener = Callable[[Filters], View]


async def _experiment(id: str, service: Services) -> Opener:
    return partial(open_experiment, service, id)


async def _evaluation(model: str, evaluation: str, service: Services) -> Opener:
    return partial(open_evaluation, service, model, evaluation)


async def _evaluation_to_plot(model: str, evaluation: str, service: Services) -> Opener:
    return partial(open_evaluation, service, model, evaluation, for_plot=True)


def _add_table(table: ResultTable[Any], prefix: str, name: str, opener: Callable[..., Any]) -> None:
    query_type: Any = table_query(table)

    def get_table(
        open_view: Annotated[Opener, Depends(opener)], query: Annotated[query_type, Query()], request: Request
    ) -> Response:
        if table.shows_rows:
            count_as_download(request)
        options = {name: getattr(query, name) for name in table.options.model_fields}
        asked = table.asked(open_view(query.filters()), options)
        served = Served.of(asked.view, asked.without_effect, with_study=table.follows_study)
        return answer(request, query, served, partial(table.rows_for, asked))

    add_table_route(
        router,
        f"{prefix}/{table.id}",
        get_table,
        table.row_types,
        has_wide_layout=table.has_wide_layout,
        name=f"{name}_{table.id.replace('-', '_')}",
        description=table.description,
    )


def plot_named(kind: str, plots: Mapping[str, Plot[Any]] = PLOTS) -> Plot[Any]:
    """The plot of this kind. Raises NotFound."""
    if kind not in plots:
        raise NotFound(unknown("plot", kind, plots))
    return plots[kind]


def _add_plots(plots: Mapping[str, Plot[Any]], prefix: str, name: str, opener: Callable[..., Any]) -> None:
    def get_plot(
        open_view: Annotated[Opener, Depends(opener)],
        kind: str,
        format: ImageFormat,
        query: Annotated[PlotQuery, Query()],
        request: Request,
    ) -> Response:
        plot = plot_named(kind, plots)
        asked = plot.asked(open_view(query.filters()), plot_options(query))
        served = Served.of(asked.view, asked.without_effect)
        headers = served.headers(request) | served.file_header(f"{kind}.{format}", "inline")
        image = plot.drawing(asked).image(asked.view, format, query.look())
        return Response(image, headers=headers, media_type=IMAGES[format])

    description = f"The kinds: {', '.join(plots)}."
    router.add_api_route(
        f"{prefix}/plots/{{kind}}.{{format}}",
        get_plot,
        name=name,
        description=description,
        **file_route("plots", *IMAGES.values()),
    )


for each in TABLES.values():
    _add_table(each, _EXPERIMENT, "get", _experiment)
    if each.suits_cohorts:
        _add_table(each, _EVALUATION, "get_evaluation", _evaluation)
_add_plots(PLOTS, _EXPERIMENT, "get_plot", _experiment)
_add_plots(_OF_COHORTS, _EVALUATION, "get_evaluation_plot", _evaluation_to_plot)
