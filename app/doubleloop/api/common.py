"""What the routes share: the service, and paging by cursor."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel, Field

from doubleloop.errors import Invalid
from doubleloop.results.rows import Key
from doubleloop.services.access.keys import Caller
from doubleloop.services.context import Service
from doubleloop.spec.base import Request as StrictRequest

T = TypeVar("T")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Services = Annotated[Service, Depends(_service)]
Calling = Annotated[Caller, Depends(_caller)]
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=255, description="The same key and body again start nothing new.")
]


class Parameters(StrictRequest):
    """The fields of a query or a form, where every value arrives as text. An unknown one is an error, as in JSON."""

    model_config = StrictRequest.model_config | {"strict": False}


class Paging(Parameters):
    """The query parameters that choose a page of a list."""

    limit: int = Field(1000, ge=1, le=10_000)
    cursor: str | None = Field(None, description="As given in `next`.")

    def after(self) -> Key:
        """The key of the last item on the previous page; empty for the first page."""
        if self.cursor is None:
            return ()
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9}){0,7}", self.cursor):
            raise Invalid.at("cursor", "This is no cursor of this service. Follow the URL in next as it is.")
        return tuple(map(int, self.cursor.split(".")))


Paged = Annotated[Paging, Query()]


class Page(BaseModel, Generic[T]):
    """One page of a list. `next` is the URL of the following page, or null on the last."""

    items: list[T]
    next: str | None


def take_page(request: Request, keyed: Iterable[tuple[Key, T]], limit: int) -> tuple[list[T], str | None]:
    """The first `limit` items, and the URL of the next page if there are more."""
    fetched = list(islice(keyed, limit + 1))
    following = None
    if len(fetched) > limit:
        following = str(request.url.include_query_params(cursor=".".join(map(str, fetched[limit - 1][0]))))
    return [item for _, item in fetched[:limit]], following


def page_of(request: Request, numbered: Iterable[tuple[int, T]], limit: int) -> Page[T]:
    """The page of the first `limit` items, whose numbers serve as cursors."""
    items, following = take_page(request, (((number,), item) for number, item in numbered), limit)
    return Page(items=items, next=following)


def page_of_all(request: Request, paging: Paging, items: Sequence[T]) -> Page[T]:
    """The requested page of a list that is all in memory."""
    return page_of(request, (pair for pair in enumerate(items) if (pair[0],) > paging.after()), paging.limit)
