"""Answer with a table of results: a page of JSON, a wide table, or a whole file."""

import json
import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, Generic, Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from doubleloop.api.auditing import count_as_download
from doubleloop.api.common import Page, Paging, T, take_page
from doubleloop.api.serving import UNCHANGED, Served, idle_notices
from doubleloop.api.streaming import CsvResponse, spooled_response
from doubleloop.api.turns import in_turn
from doubleloop.errors import Conflict, Invalid
from doubleloop.rendering.batches import write_parquet
from doubleloop.rendering.binary_files import excel_file, parquet_file
from doubleloop.rendering.csv_files import csv_chunks
from doubleloop.rendering.wide import Wide
from doubleloop.results.rows import Key, Rows
from doubleloop.services.results.stored_cells import STARTED_OVER
from doubleloop.spec.base import Notice

FILES = {
    "csv": ("csv", "text/csv"),
    "xlsx": ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    "parquet": ("parquet", "application/vnd.apache.parquet"),
    "latex": ("tex", "text/x-tex"),
    "markdown": ("md", "text/markdown"),
}


class FormatQuery(Paging):
    """The paging, format and layout of a table."""

    format: Literal["json", "csv", "xlsx", "parquet", "latex", "markdown"] = "json"
    layout: Literal["long", "wide"] = "long"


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


def answer(request: Request, query: FormatQuery, served: Served, build: Callable[[], Rows]) -> Response:
    """The table in the format and layout that the query asks for. It is not built if the client's copy is current."""
    comes_whole = query.format != "json" or query.layout == "wide"
    if query.cursor is not None and comes_whole:
        served = replace(served, without_effect=[*served.without_effect, "cursor"])
    headers = served.headers(request)
    table = build()
    if table.long and request.query_params.get("layout") == "long":
        table = table.long()
    wide = None
    if query.layout == "wide":
        if table.wide is None:
            raise Invalid.at("layout", "This table has no wide layout. Leave layout out.")
        wide = table.wide()
    table = table.marking(served.external)
    if query.format != "json":
        count_as_download(request)
        name = request.url.path.rpartition("/")[2]
        return _file(query.format, name, table, wide, served, headers)
    body = wide.tight() | {"complete": served.complete} if wide else _page(request, query, served, table)
    if served.without_effect:
        body["warnings"] = [notice.model_dump() for notice in idle_notices(served.without_effect)]
    return JSONResponse(body, headers=headers | {"X-Complete": json.dumps(body["complete"])})


def _page(request: Request, query: FormatQuery, served: Served, table: Rows) -> dict[str, Any]:
    """One page. The first number of a cursor holds the job's restarts, and whether it was complete at the first page.

    Cells that finish while a client pages may fall behind its cursor, so a later page is never more complete.
    """
    restarts = served.version.restarts
    complete = served.complete
    after: Key = ()
    if cursor := query.after():
        restarts_at_first, was_complete = divmod(cursor[0], 2)
        if restarts_at_first != restarts:
            raise Conflict(STARTED_OVER)
        complete = complete and was_complete == 1
        after = cursor[1:]
    state = 2 * restarts + int(complete)
    keyed = (((state, *key), row) for key, row in table.keyed(after) if key > after)
    items, following = take_page(request, keyed, min(query.limit, table.most_per_page or query.limit))
    return {"items": items, "next": following, "complete": complete}


def _file(format: str, name: str, table: Rows, wide: Wide | None, served: Served, headers: dict[str, str]) -> Response:
    suffix, media_type = FILES[format]
    headers = headers | served.file_header(f"{name}.{suffix}")
    if format == "csv":
        return CsvResponse(csv_chunks(wide.rows()) if wide else table.csv(), headers)
    if format == "parquet" and table.batches and not wide:
        write = partial(write_parquet, batches=table.batches(), complete=served.complete)
        return spooled_response(write, headers, media_type)
    if format in ("latex", "markdown"):
        if table.for_paper is None or wide:
            raise Invalid.at("format", f"Only the long /summary comes as {format}. Use csv, xlsx or parquet.")
        for_paper = table.for_paper(table.as_list())
        return Response(for_paper.latex() if format == "latex" else for_paper.markdown(), 200, headers, media_type)
    lines = wide.rows() if wide else table.file_lines()
    if format == "xlsx":
        content = excel_file(lines, name if served.complete else f"{name}-incomplete")
    elif wide:
        content = parquet_file(wide.flat_names(), wide.body(), complete=served.complete)
    else:
        content = parquet_file(next(lines), lines, complete=served.complete)
    return Response(content, 200, headers, media_type)


def add_table_route(
    router: APIRouter,
    path: str,
    endpoint: Callable[..., Response],
    row_types: Iterable[Any],
    *,
    has_wide_layout: bool = False,
    **route: Any,
) -> None:
    """Add a route that answers with a table: a page of rows of one of these types, or a file."""
    pages: list[Any] = [ResultPage[row_type] for row_type in row_types]  # type: ignore[valid-type]
    if has_wide_layout:
        pages.append(WideTable)
    files: dict[str, Any] = {"content": {media_type: {} for _, media_type in FILES.values()}}
    router.add_api_route(
        path,
        endpoint,
        response_model=reduce(operator.or_, pages),
        responses={200: files, **UNCHANGED},
        dependencies=[in_turn("tables")],
        **route,
    )
