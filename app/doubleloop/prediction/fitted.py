"""Load a fitted final model, and have it answer for new rows."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from threadpoolctl import threadpool_limits

from doubleloop.arrays import Ints
from doubleloop.errors import Conflict, Invalid
from doubleloop.spec.base import Notice
from doubleloop.tasks.aggregation import combined
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

_ROWS_AT_ONCE = 10_000


def load(file: bytes) -> Any:
    """The scikit-learn model in a skops file. A worker wrote that file: no request can supply one."""
    import skops.io

    return skops.io.loads(file, trusted=skops.io.get_untrusted_types(data=file))


def dump(model: Any) -> bytes:
    """The model as a skops file."""
    import skops.io

    return bytes(skops.io.dumps(model))


def has_separate_probabilities(model: Any) -> bool:
    """Whether a calibration of probabilities only was set over the model's own, which still decide its classes."""
    return "predict_proba" in vars(model)


def of_version(versions: Mapping[str, str] | None) -> list[Notice]:
    """The warning that a model predicts with another scikit-learn than it was fitted with."""
    fitted_with = (versions or {}).get("scikit-learn")
    if fitted_with in (None, sklearn.__version__):
        return []
    message = f"The model was fitted with scikit-learn {fitted_with}, and predicts with {sklearn.__version__}."
    return [Notice(code="other_version", message=f"{message} To be sure of it, create it again.")]


def one_thread() -> Any:
    """A context for predicting. While every core trains, OpenMP's threads would mostly wait for each other."""
    return threadpool_limits(1, "openmp")


@contextmanager
def refusing_failures(field: str) -> Iterator[None]:
    """Turns a model's failure to load or to predict into a refusal. `field` is the one that gave the rows."""
    try:
        yield
    except ValueError as error:
        cause = str(error)[:300]
        raise Invalid.at(field, f"The model cannot take these rows ({cause}). Check their values.") from None
    except (AttributeError, ImportError, TypeError) as error:
        raise Conflict(
            f"The model does not work with what is installed now ({str(error)[:300]}). Create it again; or download "
            "it, and use it with the versions that it lists."
        ) from None


def scored_output(model: Any, x: pd.DataFrame, problem: Problem, trained: Problem) -> Output:
    """What the model says of the problem's scored positions, put together as in an outer cell."""
    if not has_separate_probabilities(model):
        return _output(model, x, problem, trained)
    plain = copy.copy(model)
    del plain.predict_proba
    uncalibrated = _output(plain, x, problem, trained)
    return Output(uncalibrated.predicted, uncalibrated.ranking, _output(model, x, problem, trained).probability)


def _output(model: Any, x: pd.DataFrame, problem: Problem, trained: Problem) -> Output:
    coded = model if problem.row_classes is None else _InCodes(model, problem.classes)
    task = problem.task
    parts = []
    for start in range(0, len(x), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        output = task.output_of(coded, x.iloc[rows], problem, with_scores=True)
        parts.append(task.with_row_terms(output, coded, x.iloc[rows], problem.y[rows], trained))
    return combined(problem, np.arange(len(x)), Output.joining(parts), getattr(model, "best_threshold_", None))


class _InCodes:
    """A model that knows its classes by name, made to answer with their codes."""

    def __init__(self, model: Any, classes: list[str]) -> None:
        self._model = model
        self._codes = {name: code for code, name in enumerate(classes)}
        if sorted(map(str, model.classes_)) != sorted(classes):
            raise Conflict("The model does not tell its classes apart by name. Rename classes such as 007 and 7.")
        self.classes_ = self._coded(model.classes_)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def predict(self, x: pd.DataFrame) -> Ints:
        return self._coded(self._model.predict(x))

    def _coded(self, labels: Any) -> Ints:
        return np.array([self._codes[str(label)] for label in labels])
