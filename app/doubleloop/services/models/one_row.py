"""One row that somebody types in: the columns to ask for, and what the model says of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from doubleloop.data.values.new_rows import Value
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.prediction import features
from doubleloop.prediction.training import Training, sample_of_columns
from doubleloop.services.context import Service
from doubleloop.services.models import lookup, predictions
from doubleloop.services.models.fitted import training_of
from doubleloop.services.models.predictions import NewRows, PredictionOptions
from doubleloop.spec.base import Notice

MOST_COLUMNS = 100
# These speak of shares of rows, or only of values far outside the range. `_of_values` takes their place.
_OF_MANY_ROWS = ("outside_training_range", "shifted_range", "shifted_categories", "shifted_missingness")


@dataclass(frozen=True)
class Form:
    """The columns that a model needs: the training range of each number, and the categories of the others."""

    training: Training
    ranges: Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Answer:
    """A prediction with its contributions, or the reason that it has none."""

    item: dict[str, Any]
    why_unexplained: str | None
    # The class whose score to show: the positive one of two, and among more the predicted one.
    shown_class: str | None
    warnings: list[Notice]


def form_of(service: Service, id: str) -> Form:
    """What to ask for, of a model that is fitted."""
    with service.database.read() as session:
        job, cell = lookup.find(session, id)
    lookup.check_fitted(job, cell)

    def load() -> Form:
        entry = lookup.entry_of(service, job, cell)
        numbers = sample_of_columns(entry.table, entry.problem).select_dtypes("number").dropna(axis=1, how="all")
        return Form(training_of(entry), {str(name): (each.min(), each.max()) for name, each in numbers.items()})

    return service.forms.get(id, load)


def answer(service: Service, id: str, row: dict[str, Value]) -> Answer:
    """What the model says of the row. It is predicted even if it cannot be explained."""
    rows = NewRows(rows=[row])
    why_unexplained = None
    try:
        item, warnings = _predicted(service, id, rows, explain=True)
    except Invalid as error:
        if error.faults[0].path != ("explain",):
            raise
        why_unexplained = str(error)
        item, warnings = _predicted(service, id, rows, explain=False)
    form = form_of(service, id)
    problem = form.training.problem
    shown_class = None
    if problem.row_classes is not None:
        shown_class = problem.classes[problem.shown_class] if problem.is_binary else item["predicted"]
    others = [warning for warning in warnings if warning.code not in _OF_MANY_ROWS]
    return Answer(item, why_unexplained, shown_class, _of_values(form, row) + others)


def _predicted(service: Service, id: str, rows: NewRows, *, explain: bool) -> tuple[dict[str, Any], list[Notice]]:
    has_times = form_of(service, id).training.problem.times is not None
    with predictions.of_rows(service, id, rows, PredictionOptions(explain=explain, curve=has_times)) as predicting:
        return next(predicting.pieces)[0], predicting.warnings


def _of_values(form: Form, row: Mapping[str, Value]) -> list[Notice]:
    values = features.of_records(form.training, [row], features.reader_for(form.training), range(1)).iloc[0]
    notices = []
    for name, (least, most) in form.ranges.items():
        if values[name] < least or values[name] > most:
            message = (
                f"{quoted(name)} is {values[name]:g}, and the model has seen only {least:g} to {most:g}. Check the "
                "value and its unit: the answer may not hold there."
            )
            notices.append(Notice(code="outside_training_range", message=message))
    if unknown := values.index[np.asarray(values.isna())].tolist():
        message = f"There is no value for {listed(unknown)}. The answer rests on what the model assumes for a gap."
        notices.append(Notice(code="missing_values", message=message))
    return notices
