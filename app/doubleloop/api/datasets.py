"""/v1/datasets"""

import re
from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import Field, Json, TypeAdapter, ValidationError, model_validator

from doubleloop.api.access import access
from doubleloop.api.common import Calling, Page, Paged, Parameters, Services, page_of
from doubleloop.data.options import Divisors, ReadOptions
from doubleloop.data.profile import ColumnProfile
from doubleloop.data.table import ColumnType
from doubleloop.errors import Invalid
from doubleloop.services.datasets import lookup, uploads
from doubleloop.services.datasets.info import DatasetInfo, TableInfo
from doubleloop.services.datasets.uploads import Upload
from doubleloop.spec.base import ColumnName, Label, Name, SpelledLabel
from doubleloop.spec.roles import COMPETING_HELP, Roles

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])


class FileForm(ReadOptions):
    """A data file, and options for reading it. What is left out is guessed."""

    model_config = Parameters.model_config

    file: UploadFile
    types: Json[dict[ColumnName, ColumnType]] | None = Field(None, description='JSON, as {"zip": "categorical"}.')
    missing: Json[dict[ColumnName, list[Label]]] | None = Field(
        None, description='More codes for a missing value, in JSON, as {"chol": [0]}. "*" stands for every column.'
    )
    fill_from: Json[dict[ColumnName, ColumnName]] | None = Field(
        None, description='The column that fills another\'s gaps, in JSON, as {"days_to_death": "days_followed"}.'
    )
    elapsed_since: Json[dict[ColumnName, ColumnName]] | None = Field(
        None, description='Turns dates into the days since a start, in JSON, as {"last_contact": "enrolled"}.'
    )
    divide: Json[Divisors] | None = Field(
        None, description='Converts units in some rows, in JSON, as {"creatinine": {"site": {"east": 88.4}}}.'
    )

    @model_validator(mode="before")
    @classmethod
    def _blank_is_left_out(cls, fields: Any) -> Any:
        return {name: value for name, value in fields.items() if value not in ("", [""], [])}

    def read_options(self) -> ReadOptions:
        """Those of the form."""
        return ReadOptions(**{field: getattr(self, field) for field in ReadOptions.model_fields})


class UploadForm(Roles, FileForm):
    """A data file, the roles of its columns, and options for reading it. What is left out is guessed."""

    model_config = Parameters.model_config

    name: Name | None = Field(None, description="Default: the file's name without its extensions.")
    target: list[ColumnName] | None = Field(None, description="The column to predict. Repeat it for multi-label.")
    competing: list[SpelledLabel] | None = Field(None, description=f"{COMPETING_HELP} Repeat it for several.")

    def upload(self) -> Upload:
        """The form as the upload service takes it, with the name defaulting to the file's."""
        filename = PureWindowsPath(self.file.filename or "").name
        stem = PureWindowsPath(re.sub(r"(\.(gz|bz2|xz|zip))+$", "", filename)).stem
        try:
            name = self.name or TypeAdapter(Name).validate_python(stem)
        except ValidationError:
            raise Invalid.at("name", "The file's name cannot name a dataset. Give name.") from None
        roles = Roles(**{field: getattr(self, field) for field in Roles.model_fields})
        if self.target and len(self.target) == 1:
            roles.target = self.target[0]
        return Upload(self.file.file, name, roles, self.read_options())


Uploaded = Annotated[UploadForm, Form(media_type="multipart/form-data")]


@router.post("", status_code=201, responses={200: {"model": DatasetInfo, "description": "The same upload again"}})
@access("write", upload=True)
def upload_dataset(
    form: Uploaded, service: Services, caller: Calling, request: Request, response: Response
) -> DatasetInfo:
    """Store a file as a dataset. The same upload again answers 200 with the dataset that exists."""
    dataset, is_new = uploads.create(service, form.upload(), caller.name)
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = request.url_for("get_dataset", reference=dataset.id).path
    return dataset


@router.post("/preview")
@access("read", upload=True)
def preview_dataset(form: Uploaded, service: Services) -> TableInfo:
    """Read a file as an upload would, and store nothing."""
    return uploads.preview(service, form.upload())


@router.get("")
def list_datasets(paging: Paged, service: Services, request: Request) -> Page[DatasetInfo]:
    """List the datasets, oldest first."""
    after = next(iter(paging.after()), 0)
    return page_of(request, lookup.listing(service, after, paging.limit + 1), paging.limit)


@router.get("/{reference:path}/profile", response_model=Page[ColumnProfile])
def get_dataset_profile(reference: str, paging: Paged, service: Services, request: Request) -> Any:
    """List each column's type, missing values, and statistics or commonest values."""
    # Routes are matched after decoding, so a name that ends in %2Fprofile arrives here too.
    if not request.scope["raw_path"].endswith(b"/profile"):
        return Response(lookup.get(service, f"{reference}/profile").model_dump_json(), media_type="application/json")
    start = next(iter(paging.after()), -1) + 1
    return page_of(request, lookup.profile(service, reference, start, paging.limit + 1), paging.limit)


@router.get("/{reference:path}")
def get_dataset(reference: str, service: Services) -> DatasetInfo:
    """Describe a dataset, given its id or its name."""
    return lookup.get(service, reference)


@router.delete("/{reference:path}", status_code=204)
def delete_dataset(reference: str, service: Services, caller: Calling) -> None:
    """Delete a dataset, given its id or its name. The answer is 409 while an experiment uses it."""
    lookup.remove(service, reference, caller)
