"""Predictions of models that are trained elsewhere."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Parameters, Services
from doubleloop.api.turns import turn
from doubleloop.services.external import reading, receiving
from doubleloop.services.external.receiving import Delivery, Received
from doubleloop.spec.base import Name

router = APIRouter(prefix="/v1/experiments/{id}", tags=["experiments"])

_BODY = {
    "required": True,
    "content": {
        "application/json": {"schema": {"type": "array", "items": reading.SentPrediction.model_json_schema()}},
        "text/csv": {"schema": {"type": "string"}},
    },
}


class SendingQuery(Parameters):
    """Which method and dataset some predictions are for."""

    method: Name
    dataset: Name | None = Field(None, description="Needed if the experiment has several.")
    replace: bool = Field(False, description="Whether other predictions of these splits give way. The report says so.")


@router.put("/predictions", openapi_extra={"requestBody": _BODY})
@access("write", upload=True)
async def send_predictions(
    id: str, query: Annotated[SendingQuery, Query()], service: Services, caller: Calling, request: Request
) -> Received:
    """Send an external method's predictions for whole splits: a JSON list, or a CSV with `scores.LABEL` columns."""
    is_csv = "csv" in request.headers.get("content-type", "").lower()
    with TemporaryDirectory(prefix="doubleloop-") as folder:
        delivery = Delivery(id, query.method, query.dataset, Path(folder, "body"), is_csv, query.replace)
        await run_in_threadpool(receiving.check_recipient, service, delivery, caller)
        with delivery.body.open("wb") as file:
            async for chunk in request.stream():
                await run_in_threadpool(file.write, chunk)
        async with turn(request, "sent predictions"):
            return await run_in_threadpool(receiving.receive, service, delivery)
