"""A final model's page."""

from collections.abc import Generator
from itertools import chain, islice

from fastapi import APIRouter, Request, Response
from pydantic_core import to_json

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.predictions import NewFile
from doubleloop.api.streaming import streamed_in_turns
from doubleloop.dashboard.datasets import latest_datasets
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, page
from doubleloop.reports import typeset
from doubleloop.reports.csv_files import csv_chunks
from doubleloop.reports.document import Grid
from doubleloop.services.models import evaluations, final_models
from doubleloop.services.report.external import evaluation_blocks

router = APIRouter(route_class=PageRoute)

_PREDICTIONS_SHOWN = 10
_COLUMNS = {
    "label": "Class",
    "feature": "Column",
    "level": "Category",
    "coefficient": "Coefficient",
    "odds_ratio": "Odds ratio",
    "hazard_ratio": "Hazard ratio",
    "reference": "Against",
}


@router.get("/models/{id}")
def model(id: str, service: Services, request: Request) -> Response:
    """A final model's equation and estimated performance, with forms to predict and to validate."""
    info = final_models.get(service, id)
    cells = list(typeset.summary_cells(info.performance))
    used = {name for each in info.coefficients or () for name, value in each if value is not None}
    evaluated = evaluations.listing(service, id, 0, MOST_ROWS)
    return page(
        request,
        "model.html",
        info=info,
        columns={name: title for name, title in _COLUMNS.items() if name in used},
        performance=Grid("What to expect, from the outer splits", typeset.HEADER, cells, 3, "scores"),
        evaluations=[(each, list(evaluation_blocks(service, each))) for _, each in evaluated],
        unfinished=evaluations.unfinished(service, id),
        datasets=latest_datasets(service),
    )


@router.post("/models/{id}/predictions")
@access("read", upload=True)
async def predict(id: str, form: NewFile, service: Services, request: Request) -> Response:
    """The predictions for a file, as JSON: `html` with the warnings and the first rows, and `csv` with all of them."""

    def as_json() -> Generator[bytes]:
        with form.predicting(service, id) as predicting:
            table = predicting.table()
            header, *first_rows = islice(table, 1 + _PREDICTIONS_SHOWN)
            fragment = page(request, "predictions.html", predicting=predicting, header=header, rows=first_rows)
            yield b'{"html":' + to_json(bytes(fragment.body).decode()) + b',"csv":"'
            for chunk in csv_chunks(chain([header], first_rows, table)):
                yield to_json(chunk.decode())[1:-1]
            yield b'"}'

    return await streamed_in_turns(request, "predictions", as_json())
