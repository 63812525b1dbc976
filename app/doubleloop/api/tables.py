"""Answer with a result table: a page of JSON, a wide table, or a whole file."""

import hashlib
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Generic, Literal, Protocol
from unicodedata import normalize

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from typing_extensions import override

from doubleloop import __version__
from doubleloop.api.common import Page, Paging, Parameters, T, take_page
from doubleloop.api.streaming import CsvResponse, spooled_response
from doubleloop.api.turns import in_turn
from doubleloop.errors import Conflict, Invalid
from doubleloop.reports.batches import write_parquet
from doubleloop.reports.binary_files import excel_file, parquet_file
from doubleloop.reports.csv_files import csv_chunks
from doubleloop.reports.rows import SummaryRow, Weight
from doubleloop.reports.typeset import latex_table, markdown_table
from doubleloop.reports.wide import Wide
from doubleloop.services.results.table import ResultTable
from doubleloop.services.results.view import STARTED_OVER, Filters, View
from doubleloop.spec.base import Notice

FILES = {
    "csv": ("csv", "text/csv"),
    "xlsx": ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "parquet": ("parquet", "application/vnd.apache.parquet"),
    "latex": ("tex", "text/x-tex"),
    "markdown": ("md", "text/markdown"),
}
UNCHANGED: dict[int | str, dict[str, Any]] = {304: {"description": "Unchanged since that ETag"}}
Rope = Annotated[
    float | None, Field(ge=0, description="A smaller difference does not matter. Default: 0.01 for scores up to 1.")
]


class FilterQuery(Parameters):
    """The query parameters that narrow a result to one dataset, method, split or metric."""

    dataset: str | None = None
    method: str | None = None
    split: int | None = Field(None, ge=0, lt=2**31)
    metric: str | None = None

    def filters(self) -> Filters:
        """These parameters as the result services take them."""
        return Filters(self.dataset, self.method, self.split, self.metric)


class WeightedQuery(FilterQuery):
    """The filters, and whether each row or each origin counts once."""

    weight: Weight = Field("row", description="With `origin`, each origin counts once.")

    @override
    def filters(self) -> Filters:
        return Filters(self.dataset, self.method, self.split, self.metric, self.weight == "origin")


class FormatQuery(Paging):
    """The paging, format and layout of a table."""

    format: Literal["json", "csv", "xlsx", "parquet", "latex", "markdown"] = "json"
    layout: Literal["long", "wide"] = "long"


class TableQuery(FilterQuery, FormatQuery):
    """The filters, paging, format and layout of a result table."""


class Served(Protocol):
    """The results of an experiment or of an analysis, as far as they are finished."""

    id: str
    name: str
    restarts: int
    # Changes whenever they do.
    state: str

    @property
    def complete(self) -> bool:
        """Whether nothing is still to come."""

    @property
    def external(self) -> Sequence[str]:
        """The methods that were trained elsewhere."""

    @property
    def idle_options(self) -> Sequence[str]:
        """The options of the request that have no effect on this result."""


class ResultPage(Page[T], Generic[T]):
    """One page of a result table. `next` is the URL of the following page, or null on the last."""

    complete: bool = Field(description="Whether every cell of the experiment was finished when paging began.")
    warnings: list[Notice] = Field([], description="Present if an option had no effect.")


class WideTable(BaseModel):
    """A pivoted table, as `pandas.DataFrame.from_dict(..., orient="tight")` takes it."""

    index: list[Any]
    columns: list[Any]
    data: list[list[Any]]
    index_names: list[str]
    column_names: list[str]
    complete: bool
    warnings: list[Notice] = Field([], description="Present if an option had no effect.")


def open_view(request: Request, id: str, query: FilterQuery, *, with_additions: bool = False) -> View:
    """The filtered view of an experiment's results. Raises a 304, before any work, if the client's copy is current."""
    view = View(request.app.state.service, id, query.filters())
    if with_additions:
        view.include_additions()
    refuse_if_unchanged(request, view)
    return view


def refuse_if_unchanged(request: Request, view: Served) -> None:
    """Raises a 304 if the client's copy is current."""
    headers = result_headers(request, view)
    if headers["ETag"].removeprefix("W/") in request.headers.get("if-none-match", ""):
        raise HTTPException(304, headers=headers)


def result_headers(request: Request, view: Served) -> dict[str, str]:
    """The headers of every result: its ETag, how to cache it, and whether the experiment is complete."""
    tag = hashlib.sha256(f"{__version__} {view.state} {request.url.path}?{request.url.query}".encode()).hexdigest()
    headers = {"X-Complete": json.dumps(view.complete), "ETag": f'W/"{tag[:32]}"', "Cache-Control": "private, no-cache"}
    return headers | _warning_header(view.idle_options)


def idle_notices(options: Sequence[str]) -> list[Notice]:
    """A warning for each option that had no effect."""
    return [
        Notice(code="option_without_effect", message=f"The option {option} has no effect on this result.")
        for option in options
    ]


def _warning_header(idle_options: Sequence[str]) -> dict[str, str]:
    """A file or a picture has no other place for it."""
    messages = [notice.message for notice in idle_notices(idle_options)]
    return {"X-Warning": " ".join(messages)} if messages else {}


def named_file(view: Served, file: str, how: str = "attachment") -> dict[str, str]:
    """The header that names a download after its experiment, so that those of two never have one name."""
    words = re.findall(r"[a-z0-9]+", normalize("NFKD", view.name).encode("ascii", "ignore").decode().lower())
    stem, _, suffix = file.partition(".")
    parts = ["-".join(words)[:60], view.id[:11], stem, "incomplete" * (not view.complete)]
    return {"Content-Disposition": f'{how}; filename="{"-".join(filter(None, parts))}.{suffix}"'}


def answer(request: Request, query: FormatQuery, view: Served, table: ResultTable) -> Response:
    """The table in the format and layout that the query asks for."""
    if query.layout == "wide" and table.wide is None:
        raise Invalid.at("layout", "This table has no wide layout. Leave layout out.")
    idle = list(view.idle_options)
    if query.cursor is not None and (query.format != "json" or query.layout == "wide"):
        idle.append("cursor")  # A file or a wide table comes whole.
    warned = {"warnings": [notice.model_dump() for notice in idle_notices(idle)]} if idle else {}
    wide = table.wide() if query.layout == "wide" and table.wide else None
    headers = result_headers(request, view) | _warning_header(idle)
    table = table.marking(view.external)
    if query.format != "json":
        name = request.url.path.rpartition("/")[2]
        suffix, media_type = FILES[query.format]
        headers |= named_file(view, f"{name}.{suffix}")
        if query.format == "csv":
            return CsvResponse(csv_chunks(wide.rows()) if wide else table.csv(), headers)
        if query.format == "parquet" and table.batches and not wide:
            write = partial(write_parquet, batches=table.batches(), complete=view.complete)
            return spooled_response(write, headers, media_type)
        return Response(
            _file(query.format, name + "-incomplete" * (not view.complete), table, wide, view.complete),
            200,
            headers,
            media_type,
        )
    if wide:
        return JSONResponse(wide.tight() | {"complete": view.complete} | warned, headers=headers)
    # Cells that finish while a client pages may fall behind its cursor, so the cursor carries the first page's answer.
    # It also counts the restarts, since pages from before and after one would mix two runs.
    state, *last = query.after() or (2 * view.restarts + 1,)
    restarts, was_complete = divmod(state, 2)
    if restarts != view.restarts:
        raise Conflict(STARTED_OVER)
    complete = view.complete and was_complete == 1
    after = tuple(last)
    keyed = (((2 * restarts + complete, *key), item) for key, item in table.items(after) if key > after)
    page, following = take_page(request, keyed, min(query.limit, table.most_per_page or query.limit))
    return JSONResponse(
        {"items": page, "next": following, "complete": complete} | warned,
        headers=headers | {"X-Complete": json.dumps(complete)},
    )


def _file(format: str, name: str, table: ResultTable, wide: Wide | None, complete: bool) -> bytes:
    rows = wide.rows() if wide else table.file_rows()
    if format == "xlsx":
        return excel_file(rows, name)
    if format == "parquet":
        names, body = (wide.flat_names(), wide.body()) if wide else (next(rows), rows)
        return parquet_file(names, body, complete=complete)
    if table.row_type is not SummaryRow or wide:
        raise Invalid.at("format", f"Only the long /summary comes as {format}. Use csv, xlsx or parquet.")
    return (latex_table if format == "latex" else markdown_table)(table.rows(), complete=complete).encode()


def table_route(router: APIRouter, path: str, page: Any) -> Callable[[Callable[..., Response]], object]:
    """The decorator of a route that answers with a table: a page of this model, or a file."""
    files: dict[str, Any] = {"content": {media: {} for _, media in FILES.values()}}
    return router.get(path, response_model=page, responses={200: files, **UNCHANGED}, dependencies=[in_turn("tables")])
