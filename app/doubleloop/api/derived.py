"""A study's own tables: to derive a dataset, to hold part of it back, to download it, and to list its tries."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Page, Paged, Services, page_of_all
from doubleloop.api.serving import Served
from doubleloop.api.tables import FormatQuery, add_table_route, answer
from doubleloop.errors import NotFound
from doubleloop.results.source import Version
from doubleloop.services.context import Service
from doubleloop.services.datasets import deriving, holding_back, lookup, values
from doubleloop.services.datasets.deriving import DeriveRequest
from doubleloop.services.datasets.holding_back import HeldBack, HoldBackRequest
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.tries import listing as tries
from doubleloop.services.tries.listing import TryInfo
from doubleloop.store.tables import open_table

router = APIRouter(prefix="/v1/datasets/{reference:path}", tags=["datasets"])

_AGAIN = "The same request again"


class TableQuery(FormatQuery):
    """The paging and format of a dataset's table."""

    format: Literal["json", "csv", "xlsx", "parquet"] = "json"


@router.post("/derive", status_code=201, responses={200: {"model": DatasetInfo, "description": _AGAIN}})
def derive_dataset(
    reference: str, wanted: DeriveRequest, service: Services, caller: Calling, request: Request, response: Response
) -> DatasetInfo:
    """Make a new dataset from this one: by a join, by criteria of eligibility, or with other roles."""
    dataset, is_new = deriving.derive(service, reference, wanted, caller.name)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = request.url_for("get_dataset", reference=dataset.id).path
    return dataset


@router.post("/hold-back", status_code=201, responses={200: {"model": HeldBack, "description": _AGAIN}})
def hold_back(
    reference: str, wanted: HoldBackRequest, service: Services, caller: Calling, response: Response
) -> HeldBack:
    """Divide it into a part for development, and a locked cohort that can only evaluate a final model."""
    parts, is_new = holding_back.hold_back(service, reference, wanted, caller.name)
    response.status_code = 201 if is_new else 200
    return parts


@router.get("/tries", response_model=Page[TryInfo])
def list_tries(reference: str, paging: Paged, service: Services, request: Request) -> Any:
    """List each experiment and evaluation that tested on any of its rows, oldest first. Deleted ones stay."""
    return _dataset_named(service, f"{reference}/tries") or page_of_all(
        request, paging, tries.of_dataset(service, reference)
    )


@access("read", audited=True)
def get_dataset_table(
    reference: str, query: Annotated[TableQuery, Query()], service: Services, request: Request
) -> Response:
    """The table as it was read, with every column. A row's place in it is its `row` in the splits."""
    if named := _dataset_named(service, f"{reference}/table"):
        return named
    with service.database.read() as session:
        dataset = lookup.find(session, reference)
    served = Served(dataset.name or "", Version(dataset.id), complete=True)
    return answer(request, query, served, lambda: values.rows_of(open_table(service.database, dataset)))


add_table_route(router, "/table", get_dataset_table, [dict[str, str | float | None]])


def _dataset_named(service: Service, name: str) -> Response | None:
    """The description of a dataset whose own name ends like one of these routes, as its address came first."""
    try:
        return Response(lookup.get(service, name).model_dump_json(), media_type="application/json")
    except NotFound:
        return None
