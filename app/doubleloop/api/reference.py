"""Routes that touch no stored data: the catalogue, folds alone, and the sample size of a planned study."""

from fastapi import APIRouter, Request

from doubleloop.api.access import access
from doubleloop.api.common import Page, Paged, page_of_all
from doubleloop.services import catalogue, folds
from doubleloop.services.catalogue import ComponentInfo, MetricInfo
from doubleloop.services.folds import Folds, FoldsRequest
from doubleloop.spec.sample_size import SampleSize, StudyPlan
from doubleloop.tasks import TASKS

router = APIRouter()


@router.get("/v1/estimators", tags=["catalogue"])
def list_estimators(paging: Paged, request: Request) -> Page[ComponentInfo]:
    """List the estimators that a method may name, with their parameters and default grids."""
    return page_of_all(request, paging, catalogue.estimators())


@router.get("/v1/steps", tags=["catalogue"])
def list_steps(paging: Paged, request: Request) -> Page[ComponentInfo]:
    """List the preprocessing steps that a method may name, with their parameters."""
    return page_of_all(request, paging, catalogue.steps())


@router.get("/v1/metrics", tags=["catalogue"])
def list_metrics(paging: Paged, request: Request) -> Page[MetricInfo]:
    """List the metrics, with the tasks that each suits and whether lower is better."""
    return page_of_all(request, paging, catalogue.metrics())


@router.post("/v1/folds", tags=["folds"])
@access("read")
def make_folds(request: FoldsRequest) -> Folds:
    """The stratified folds that an experiment would get, with each origin kept whole."""
    return folds.make_folds(request)


@router.post("/v1/sample-size", tags=["planning"])
@access("read")
def plan_sample_size(plan: StudyPlan) -> SampleSize:
    """The rows that it takes to develop a regression model, by the criteria of Riley and colleagues."""
    return TASKS[plan.task].sample_size(plan)
