"""Predict new rows with a final model, reading them as the dataset's own rows were read."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import sklearn
from pydantic import BaseModel, Field

from doubleloop.data.values.new_rows import RowReader, Value
from doubleloop.errors import Conflict, Invalid, quoted, unknown
from doubleloop.services.context import Service
from doubleloop.services.experiments import definition
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.models import final_models
from doubleloop.services.models.warnings import of_aggregation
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
        job, _ = final_models.find(session, id)
    entry = definition.load(service, job.serial).entries[job.entry]
    x, notices = _frame(request.rows, entry)
    try:
        items = _ask(service.final_models.get(id, lambda: _load(service, id)), x, entry.problem)
    except ValueError as error:
        cause = str(error)[:300]
        raise Invalid.at("rows", f"The model cannot take these rows ({cause}). Check their values.") from None
    except (AttributeError, ImportError, TypeError) as error:
        raise Conflict(
            f"The model does not work with what is installed now ({str(error)[:300]}). Create it again; or download "
            "it, and use it with the versions that it lists."
        ) from None
    if (fitted_with := (job.versions or {}).get("scikit-learn")) not in (None, here := sklearn.__version__):
        message = f"The model was fitted with scikit-learn {fitted_with}, and predicts with {here}."
        notices.append(Notice(code="other_version", message=f"{message} To be sure of it, create it again."))
    return Predictions(items=items, warnings=notices + of_aggregation(entry))


def _load(service: Service, id: str) -> Any:
    import skops.io

    # A worker wrote this file. No request can supply one.
    file = final_models.skops_file(service, id)
    return skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))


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
    reader, columns = RowReader(entry.dataset.description["read_as"]), dict[str, Any]()
    for column in entry.problem.features:
        values = [row[column.name] for row in rows]
        if column.type == "numeric":
            columns[column.name] = reader.numbers(column.name, values)
        else:
            named = reader.categories(column.name, values, entry.categories[column.name])
            columns[column.name] = pd.Series([math.nan if level is None else level for level in named], dtype=object)
    return pd.DataFrame(columns), reader.notices
