"""Ask a fitted model about rows, and put its answers in the dataset's class order."""

from typing import Any

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem


def output_of(model: Any, x: Floats, problem: Problem, *, with_scores: bool) -> Output:
    predicted = np.asarray(model.predict(x))
    if problem.task == "regression":
        return Output(_finite(predicted.astype(np.float64).ravel(), "predictions"))
    predicted = predicted.astype(np.intp)
    if not with_scores:
        return Output(predicted)
    decision = probability = None
    if hasattr(model, "decision_function"):
        decision = _finite(model.decision_function(x), "decision values")
    if hasattr(model, "predict_proba"):
        probability = model.predict_proba(x)
        if isinstance(probability, list):
            # Multi-label: a matrix for each label, of one column if training showed only one value.
            by_label = zip(probability, model.classes_, strict=True)
            probability = np.column_stack([widen(part, classes, 2, 0.0)[:, 1] for part, classes in by_label])
        probability = _finite(probability, "probabilities")
    if problem.task == "multilabel":
        # A label that training never showed has the constant decision value 0, which ranks like any other.
        return Output(predicted, decision, probability)
    return class_output(predicted, decision, probability, model.classes_, problem)


def class_output(
    predicted: Ints, decision: Floats | None, probability: Floats | None, seen: Ints, problem: Problem
) -> Output:
    """`seen` holds the codes of the classes in the training rows."""
    if decision is not None and decision.ndim == 1:
        decision = np.column_stack([-decision, decision])
    width = len(problem.classes)
    return Output(
        predicted,
        None if decision is None else widen(decision, seen, width, np.nan),
        None if probability is None else widen(probability, seen, width, 0.0),
    )


def widen(scores: Floats, seen: Ints, width: int, filler: float) -> Floats:
    wide = np.full((len(scores), width), filler)
    wide[:, np.asarray(seen, dtype=np.intp)] = scores
    return wide


def _finite(values: Any, what: str) -> Floats:
    array = np.asarray(values, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError(f"The model's {what} are not finite. Look for constant or huge columns, or standardise.")
    return array
