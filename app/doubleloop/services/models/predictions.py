"""Predict new rows with a final model, reading them as the dataset's own rows were read."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.data.values.new_rows import RowReader, Value
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.services.context import Service
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import final_models, fitted
from doubleloop.services.models.warnings import of_aggregation, of_version
from doubleloop.spec.base import Notice, Request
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


def predict(service: Service, id: str, request: NewRows) -> Predictions:
    """The final model's predictions for new rows."""
    with service.database.read() as session:
        job, cell = final_models.find(session, id)
    entry = final_models.entry_of(service, job, cell)
    x, notices = _frame(request.rows, entry)
    with fitted.refusing_failures("rows"):
        model = fitted.load(service, id)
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
