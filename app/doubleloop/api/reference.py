"""Routes that touch no stored data: the catalogue, folds alone, and health."""

from collections.abc import Sequence

from fastapi import APIRouter, Request
from sqlalchemy import select

from doubleloop import __version__
from doubleloop.api.common import Page, Paged, Paging, Services, T, page_of
from doubleloop.services import catalogue, folds
from doubleloop.services.catalogue import ComponentInfo, MetricInfo
from doubleloop.services.folds import Folds, FoldsRequest

router = APIRouter()


def _page(request: Request, paging: Paging, items: Sequence[T]) -> Page[T]:
    return page_of(request, (pair for pair in enumerate(items) if (pair[0],) > paging.after()), paging.limit)


@router.get("/v1/estimators", tags=["catalogue"])
def list_estimators(paging: Paged, request: Request) -> Page[ComponentInfo]:
    return _page(request, paging, catalogue.estimators())


@router.get("/v1/steps", tags=["catalogue"])
def list_steps(paging: Paged, request: Request) -> Page[ComponentInfo]:
    return _page(request, paging, catalogue.steps())


@router.get("/v1/metrics", tags=["catalogue"])
def list_metrics(paging: Paged, request: Request) -> Page[MetricInfo]:
    return _page(request, paging, catalogue.metrics())


@router.post("/v1/folds", tags=["folds"])
def make_folds(request: FoldsRequest) -> Folds:
    """The stratified folds that an experiment would get, with each origin kept whole."""
    return folds.make_folds(request)


@router.get("/health", tags=["operations"])
def get_health(service: Services) -> dict[str, str]:
    with service.database.read() as session:
        session.execute(select(1))
    return {"status": "ok", "version": __version__}
