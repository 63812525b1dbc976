"""What a final model says of each new row, as the API gives it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from doubleloop.arrays import Floats
from doubleloop.prediction.risk_times import RiskTimes
from doubleloop.tasks.problem import Problem

ScoreKind = Literal["probability", "decision", "risk_score"]

# So that making and writing one piece keeps no other request waiting.
_VALUES_A_PIECE = 10_000


@dataclass(frozen=True)
class Answers:
    """A model's predictions for some rows, with a score for each class or label where it has them."""

    predicted: list[Any]
    score_kind: ScoreKind | None = None
    labels: list[str] | None = None
    scores: Floats | None = None
    # Further fields of the items, each with a value for every row.
    further: Mapping[str, list[Any]] = field(default_factory=dict)

    def pieces(self) -> Iterator[list[dict[str, Any]]]:
        """An item for each row, a few at a time."""
        step = max(_VALUES_A_PIECE // (3 + len(self.labels or ())), 1)
        for start in range(0, len(self.predicted), step):
            predicted = self.predicted[start : start + step]
            by_label: list[Any] = [None] * len(predicted)
            if self.labels and self.scores is not None:
                by_label = [
                    dict(zip(self.labels, row, strict=True)) for row in self.scores[start : start + step].tolist()
                ]
            items = [
                {"predicted": value, "scores": scores, "score_kind": self.score_kind}
                for value, scores in zip(predicted, by_label, strict=True)
            ]
            for name, values in self.further.items():
                for item, value in zip(items, values[start : start + step], strict=True):
                    item[name] = value
            yield items


def ask(model: Any, x: pd.DataFrame, problem: Problem, times: RiskTimes | None = None) -> Answers:
    """The answers for these rows of a model that was fitted on the problem. `times` are those of its risks."""
    if problem.row_classes is not None:
        return _of_named_classes(model, x)
    output = problem.task.output_of(model, x, problem, with_scores=True)
    predicted = [problem.named(value) for value in output.predicted.tolist()]
    if output.probability is not None:
        return Answers(predicted, "probability", problem.classes, output.probability)
    if output.decision is not None:
        return Answers(predicted, "decision", problem.classes, output.decision)
    return Answers(predicted, problem.task.prediction_kind, further=times.risks(model, x) if times else {})


def _of_named_classes(model: Any, x: pd.DataFrame) -> Answers:
    predicted = [str(label) for label in model.predict(x).tolist()]
    labels = [str(label) for label in model.classes_]
    if hasattr(model, "predict_proba"):
        return Answers(predicted, "probability", labels, model.predict_proba(x))
    if hasattr(model, "decision_function"):
        values = model.decision_function(x)
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        return Answers(predicted, "decision", labels, values)
    return Answers(predicted)
