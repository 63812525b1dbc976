"""Predict new rows with a final model, reading them as the dataset's own rows were read."""

import math
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.errors import Conflict, Invalid, listed, quoted, unknown
from doubleloop.intake.columns import as_it_looks
from doubleloop.protocol.problem import Problem
from doubleloop.protocol.table import Column
from doubleloop.services import final_models, stored
from doubleloop.services.context import Service
from doubleloop.services.stored import StoredEntry
from doubleloop.spec.base import Notice, Request
from doubleloop.spec.labels import is_number, label_of

Value = str | float | bool | None


class NewRows(Request):
    rows: list[dict[str, Value]] = Field(min_length=1, max_length=100_000)


class Prediction(BaseModel):
    predicted: str | float | list[str]
    scores: dict[str, float] | None = None
    score_kind: Literal["probability", "decision"] | None = None


class Predictions(BaseModel):
    items: list[Prediction]
    warnings: list[Notice]


def predict(service: Service, id: str, request: NewRows) -> Predictions:
    with service.database.read() as session:
        job, _ = final_models.find(session, id)
    (entry,) = stored.load(service, job.serial).entries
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
    if (fitted_with := (job.versions or {}).get("scikit-learn")) not in (None, here := version("scikit-learn")):
        message = f"The model was fitted with scikit-learn {fitted_with}, and predicts with {here}."
        notices.append(Notice(code="other_version", message=f"{message} To be sure of it, create it again."))
    return Predictions(items=items, warnings=notices)


def _load(service: Service, id: str) -> Any:
    import skops.io

    # A worker wrote this file. No request can supply one.
    file = final_models.skops_file(service, id)
    return skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))


def _ask(model: Any, x: pd.DataFrame, problem: Problem) -> list[Prediction]:
    said = model.predict(x).tolist()
    if problem.task != "classification":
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


def _frame(rows: Sequence[dict[str, Value]], entry: StoredEntry) -> tuple[pd.DataFrame, list[Notice]]:
    for index, row in enumerate(rows):
        for name in row.keys() - entry.table.by_name.keys():
            raise Invalid.at(("rows", index, name), unknown("column", name, entry.table.by_name))
    read_as, columns, notices = entry.dataset.description["read_as"], {}, []
    for column in entry.problem.features:
        own = [code for key in ("*", column.name) for code in read_as.get("missing", {}).get(key, ())]
        values = _values(rows, column, {*read_as["missing_codes"], *own})
        if column.type == "numeric":
            columns[column.name] = pd.Series(values, dtype=float)
            continue
        levels = entry.categories[column.name]
        level_of = _matcher(levels)
        named = [None if value is None else level_of(value) for value in values]
        columns[column.name] = pd.Series([math.nan if level is None else level for level in named], dtype=object)
        if unseen := sorted(set(filter(None, named)) - set(levels)):
            message = (
                f"{quoted(column.name)} holds {listed(unseen)}, which the model never saw and takes as no category"
            )
            notices.append(Notice(code="unseen_categories", message=f"{message}. It knows {listed(levels)}."))
    return pd.DataFrame(columns), notices


def _values(rows: Sequence[dict[str, Value]], column: Column, missing_codes: set[str]) -> list[Value]:
    """A feature that is left out is refused rather than imputed, as it is more likely misspelt than missing."""
    missing_numbers, values = {float(code) for code in missing_codes if is_number(code)}, list[Value]()
    for index, row in enumerate(rows):
        if column.name not in row:
            raise Invalid.at(("rows", index), f"{quoted(column.name)} is left out. Give null for a missing value.")
        value = row[column.name]
        if isinstance(value, str):
            value = value.strip()
            if value in missing_codes or label_of(value) in missing_codes:
                value = None
            elif column.type == "numeric" and is_number(value):
                value = float(value)
        if column.type == "numeric" and isinstance(value, str | bool):
            raise Invalid.at(("rows", index, column.name), f"{quoted(value)} is not a number. Give one, or null.")
        values.append(None if not isinstance(value, bool) and value in missing_numbers else value)
    return values


def _matcher(levels: Sequence[str]) -> Callable[[str | float | bool], str]:
    """JSON's true and 1 stand for however the file spelled them, such as TRUE and 1.0."""
    spelled = {label_of(level).lower(): level for level in levels}
    spelled |= {level: level for level in levels}
    return lambda value: as_it_looks(value) if isinstance(value, str) else spelled.get(label := label_of(value), label)
