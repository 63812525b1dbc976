"""A final model's predictions for new rows. They are sent as they are made."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field
from pydantic_core import to_json

from doubleloop.api.access import access
from doubleloop.api.common import Services
from doubleloop.api.datasets import FileForm
from doubleloop.api.streaming import streamed_in_turns
from doubleloop.services.context import Service
from doubleloop.services.datasets.uploads import Upload
from doubleloop.services.models import predictions
from doubleloop.services.models.predictions import FilePredictions, NewRows, Predicting, PredictionOptions, Predictions
from doubleloop.spec.base import ColumnName
from doubleloop.spec.roles import Roles

router = APIRouter(prefix="/v1/models/{model}", tags=["models"])

_ROWS_A_PIECE = 10_000


Asking = Annotated[PredictionOptions, Query()]


class NewRowsForm(FileForm):
    """A file of rows to predict."""

    sample_id: ColumnName | None = Field(None, description="A column of identifiers, which the answer then carries.")

    def predicting(self, service: Service, model: str, query: PredictionOptions) -> AbstractContextManager[Predicting]:
        """What the model says of them."""
        upload = Upload(self.file.file, "new rows", Roles(sample_id=self.sample_id), self.read_options())
        return predictions.of_file(service, model, upload, query)


NewFile = Annotated[NewRowsForm, Form(media_type="multipart/form-data")]


@router.post("/predictions", response_model=Predictions)
@access("read")
async def predict(model: str, rows: NewRows, query: Asking, service: Services, request: Request) -> Response:
    """Predict the target of new rows, each given as an object of values by column name."""
    opening = predictions.of_rows(service, model, rows, query)
    return await streamed_in_turns(request, "predictions", _as_json(opening))


@router.post("/file-predictions", response_model=FilePredictions)
@access("read", upload=True)
async def predict_file(model: str, form: NewFile, query: Asking, service: Services, request: Request) -> Response:
    """Predict the target of every row of a file, in any format that an upload takes. The file is not stored."""
    return await streamed_in_turns(request, "predictions", _as_json(form.predicting(service, model, query)))


def _as_json(opening: AbstractContextManager[Predicting]) -> Generator[bytes]:
    with opening as predicting:
        yield from _json_list(b'{"items":', predicting.pieces)
        if predicting.lines is not None:
            yield from _json_list(b',"lines":', _by_piece(predicting.lines_of, predicting.rows))
            if predicting.sample_ids is None:
                yield b',"sample_ids":null'
            else:
                yield from _json_list(b',"sample_ids":', _by_piece(predicting.ids_of, predicting.rows))
        yield b',"warnings":' + to_json(predicting.warnings) + b"}"


def _by_piece(values_of: Callable[[range], list[Any]], rows: int) -> Iterator[list[Any]]:
    return (values_of(range(start, min(start + _ROWS_A_PIECE, rows))) for start in range(0, rows, _ROWS_A_PIECE))


def _json_list(key: bytes, pieces: Iterable[list[Any]]) -> Iterator[bytes]:
    """The key goes with the first piece, so that a failure to make that one can still have its own status."""
    before = key + b"["
    for piece in pieces:
        yield before + to_json(piece, inf_nan_mode="null")[1:-1]
        before = b","
    yield b"]"
