"""Predict new rows with a final model, reading them as the dataset's own rows were read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.data.sample_ids import sample_ids
from doubleloop.data.values.new_rows import RowReader, Value
from doubleloop.data.values.notation import MISSING_CODES
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.datasets.uploads import Upload
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import final_models, fitted
from doubleloop.services.models.matching import features_in
from doubleloop.services.models.warnings import of_aggregation, of_version
from doubleloop.spec.base import Notice, Request
from doubleloop.store.models import FinalModel
from doubleloop.tasks.problem import Problem


class NewRows(Request):
    """The rows to predict, each a mapping from column name to value."""

    rows: list[dict[str, Value]] = Field(min_length=1, max_length=100_000)


class Prediction(BaseModel):
    """A final model's prediction for one row, with the score of each class where it has them."""

    predicted: str | float | list[str]
    scores: dict[str, float] | None = None
    score_kind: Literal["probability", "decision"] | None = None


class Predictions(BaseModel):
    """A prediction for each row sent, in order, and warnings about those rows."""

    items: list[Prediction]
    warnings: list[Notice]


class FilePredictions(Predictions):
    """The same for the rows of a file."""

    sample_ids: list[str] | None

    def rows(self) -> Iterator[list[object]]:
        """As a table with a header, and no JSON in its cells."""
        labels, named = list(self.items[0].scores or ()), self.sample_ids or []
        yield ["row", *["sample_id"] * bool(named), "predicted", *(f"scores.{label}" for label in labels)]
        for row, item in enumerate(self.items):
            said = ";".join(item.predicted) if isinstance(item.predicted, list) else item.predicted
            yield [row, *named[row : row + 1], said, *(item.scores or {}).values()]


def predict(service: Service, id: str, request: NewRows) -> Predictions:
    """The final model's predictions for new rows."""
    job, entry = _model(service, id)
    return _predictions(service, job, entry, *_frame(request.rows, entry), "rows")


def predict_file(service: Service, id: str, upload: Upload) -> FilePredictions:
    """The same for every row of a file, which is not stored. By default it is read as the model's own was."""
    job, entry = _model(service, id)
    read_as = entry.dataset.description["read_as"]
    real = [code for code in MISSING_CODES if code not in read_as["missing_codes"]]
    inherited = {"censored": read_as.get("censored"), "not_missing": real or None}
    options = upload.options.model_copy(
        update={k: v for k, v in inherited.items() if getattr(upload.options, k) is None}
    )
    with uploads.opened(service, replace(upload, options=options)) as (table, reading):
        try:
            x, notices = features_in(entry, table, reading.read_as["decimal"])
        except Invalid as error:
            raise Invalid.at("file", str(error)) from None
        ids = sample_ids(table, upload.roles.sample_id) if upload.roles.sample_id else None
    of_file = [notice for notice in reading.notices if notice.code != "columns_left_out"]
    found = _predictions(service, job, entry, x, of_file + notices, "file")
    return FilePredictions(**dict(found), sample_ids=ids and [ids.levels[code] for code in ids.codes.tolist()])


def _model(service: Service, id: str) -> tuple[FinalModel, Entry]:
    with service.database.read() as session:
        job, cell = final_models.find(session, id)
    return job, final_models.entry_of(service, job, cell)


def _predictions(
    service: Service, job: FinalModel, entry: Entry, x: pd.DataFrame, notices: list[Notice], field: str
) -> Predictions:
    with fitted.refusing_failures(field):
        model = fitted.load(service, job.id)
        with fitted.one_thread():
            items = _ask(model, x, entry.problem)
    return Predictions(items=items, warnings=notices + of_version(job.versions) + of_aggregation(entry))


def _ask(model: Any, x: pd.DataFrame, problem: Problem) -> list[Prediction]:
    said = model.predict(x).tolist()
    if not problem.task.has_one_class_a_row:
        return [Prediction(predicted=problem.named(value)) for value in said]
    kind: Literal["probability", "decision"]
    if hasattr(model, "predict_proba"):
        kind, found = "probability", model.predict_proba(x)
    elif hasattr(model, "decision_function"):
        kind, found = "decision", model.decision_function(x)
    else:
        return [Prediction(predicted=str(label)) for label in said]
    # The model knows the classes by name.
    labels, scores = list(map(str, model.classes_)), np.column_stack([-found, found]) if found.ndim == 1 else found
    return [
        Prediction(predicted=str(label), scores=dict(zip(labels, row, strict=True)), score_kind=kind)
        for label, row in zip(said, scores.tolist(), strict=True)
    ]


def _frame(rows: Sequence[dict[str, Value]], entry: Entry) -> tuple[pd.DataFrame, list[Notice]]:
    for index, row in enumerate(rows):
        for name in row.keys() - entry.table.by_name.keys():
            raise Invalid.at(("rows", index, name), unknown("column", name, entry.table.by_name))
        # Refused rather than imputed, as it is more likely misspelt than missing.
        for name in (column.name for column in entry.problem.features if column.name not in row):
            raise Invalid.at(("rows", index), f"{quoted(name)} is left out. Give null for a missing value.")
    reader = RowReader(entry.dataset.description["read_as"])
    return fitted.frame_of(entry, reader, lambda name: [row[name] for row in rows]), reader.notices
