"""A final model's page."""

from itertools import islice

from fastapi import APIRouter, Request, Response

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.final_models import NewFile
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
        datasets=latest_datasets(service),
    )


@router.post("/models/{id}/predictions")
@access("read", upload=True)
def predict(id: str, form: NewFile, service: Services, request: Request) -> dict[str, str]:
    """The predictions for a file: a fragment with the warnings and the first rows, and all of them as CSV."""
    found = form.predictions(service, id)
    header, *rows = islice(found.rows(), 1 + _PREDICTIONS_SHOWN)
    fragment = page(request, "predictions.html", found=found, header=header, rows=rows)
    return {"html": bytes(fragment.body).decode(), "csv": b"".join(csv_chunks(found.rows())).decode()}
