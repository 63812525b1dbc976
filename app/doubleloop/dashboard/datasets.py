"""Uploading a table, and a stored dataset's page."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.datasets import Uploaded
from doubleloop.dashboard.rendering import MOST_ROWS, PageRoute, page
from doubleloop.data.options import ReadOptions
from doubleloop.errors import Invalid, NotFound
from doubleloop.services.context import Service
from doubleloop.services.datasets import composition, lookup, uploads
from doubleloop.services.datasets.info import DatasetInfo, TableInfo
from doubleloop.services.experiments.listing import Wanted, listing
from doubleloop.services.tries import listing as tries
from doubleloop.spec.roles import Roles

router = APIRouter(route_class=PageRoute)


def latest_datasets(service: Service) -> list[DatasetInfo]:
    """The datasets that a page offers, newest first."""
    return [info for _, info in lookup.listing(service, 0, 1000, newest_first=True)]


def target_values(table: TableInfo) -> list[str]:
    """The values among which the positive class or the event is chosen."""
    if table.survival:
        return sorted([table.survival.event, *table.survival.censored_values, *(table.survival.competing_values or ())])
    return list(table.classes or {})


def remedy_of(info: DatasetInfo, position: int) -> dict[str, Any]:
    """The remedy of the dataset's warning at this position. Raises NotFound if there is none."""
    remedies = {index: warning.remedy for index, warning in enumerate(info.warnings) if warning.remedy}
    if position not in remedies:
        raise NotFound("The dataset has no such remedy. Its page lists its warnings.")
    return remedies[position]


def only_sets_roles(remedy: dict[str, Any]) -> bool:
    """Whether an experiment can apply the remedy, so that the file need not be read again."""
    return remedy.keys() <= Roles.model_fields.keys()


@router.get("/upload")
def upload(service: Services, request: Request, dataset: str | None = None, remedy: int = 0) -> Response:
    """The upload form and the stored datasets. With `dataset`, the form has its options and one of its remedies."""
    amending = _amending(service, lookup.get(service, dataset), remedy) if dataset else None
    return page(request, "upload.html", datasets=latest_datasets(service), amending=amending)


def _amending(service: Service, info: DatasetInfo, remedy: int) -> dict[str, Any]:
    options = {name: value for name, value in info.read_as.items() if name in ReadOptions.model_fields}
    roles = composition.uploaded_roles(service, info.id).model_dump(exclude_none=True)
    fields = {**options, **roles, "name": f"{info.name[:190]}, amended"}
    return {"dataset": info.name, "project": info.project, "fields": fields, "remedy": remedy_of(info, remedy)}


@router.post("/upload/preview")
@access("read", upload=True)
def preview(form: Uploaded, service: Services, request: Request) -> Response:
    """The fragment that shows how a file would be read, and what is wrong, if anything."""
    given = form.upload()
    try:
        table = uploads.preview(service, given)
    except Invalid as error:
        return _refused_preview(service, request, given, error)
    return page(request, "preview.html", table=table, target_values=target_values(table), **_marks(table))


def _refused_preview(service: Service, request: Request, given: uploads.Upload, error: Invalid) -> Response:
    """The fault may lie in the roles. Choosing others takes the names of the columns, and the target's values."""
    table = _read_with(service, given, Roles()) if given.roles != Roles() else None
    if table is None:
        return page(request, "preview.html", error=error, target_values=[])
    values = []
    if isinstance(given.roles.target, str) and (given.roles.time or given.roles.positive):
        as_classes = _read_with(service, given, Roles(target=given.roles.target, task="classification"))
        values = target_values(as_classes) if as_classes else []
    return page(request, "preview.html", error=error, table=table, target_values=values, **_marks(table))


def _read_with(service: Service, given: uploads.Upload, roles: Roles) -> TableInfo | None:
    given.file.seek(0)
    try:
        return uploads.preview(service, replace(given, roles=roles))
    except Invalid:
        return None


def _marks(table: TableInfo) -> dict[str, Any]:
    """What the first rows say of each column that is no feature."""
    return {"left_out": composition.left_out(table), "roles": composition.roles_by_column(table)}


def _other_part(info: DatasetInfo, datasets: list[DatasetInfo]) -> DatasetInfo | None:
    """The locked part of a development part, or the other way round."""
    division = _division_of(info)
    parts = (other for other in datasets if division and _division_of(other) == division)
    return next((other for other in parts if other.locked != info.locked), None)


def _division_of(info: DatasetInfo) -> tuple[str, dict[str, object]] | None:
    """The parent and the request, if holding back has made this dataset."""
    history = info.derived_from
    if history and history.steps and history.steps[-1].kind in ("held_back", "not_held_back"):
        return history.dataset, history.request
    return None


@router.get("/datasets/{id}")
def dataset(id: str, service: Services, request: Request) -> Response:
    """A dataset's classes, origins, columns and warnings, and its tries; with the forms that derive others from it."""
    info = lookup.get(service, id)
    using = listing(service, None, MOST_ROWS, Wanted(dataset=info.id))
    datasets = [each for each in latest_datasets(service) if each.project == info.project]
    return page(
        request,
        "dataset.html",
        info=info,
        origins=[] if info.locked else composition.first_origins(service, info.id, MOST_ROWS),
        of_lock=[] if info.locked else composition.of_lock(service, info.id),
        tries=tries.of_dataset(service, info.id),
        datasets=datasets,
        other_part=_other_part(info, datasets),
        experiments=[each for _, each in using],
        only_sets_roles=only_sets_roles,
        **_marks(info),
    )
