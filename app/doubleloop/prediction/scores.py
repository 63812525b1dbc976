"""The one score of each row that an explanation adds up to."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from doubleloop.arrays import Floats, Ints
from doubleloop.prediction import fitted
from doubleloop.prediction.answers import Answers, ask
from doubleloop.tasks.problem import Problem

Scale = Literal["log_odds", "centred_log_probability", "probability", "decision", "risk_score", "prediction"]

_VALUES_A_CALL = 500_000
_ROWS_A_CALL = 20_000


@dataclass(frozen=True)
class Scores:
    """What a model says of some rows, with a column for each class in the problem's order, or else one."""

    values: Floats
    scale: Scale
    # For each row, the column that is explained: the positive class of two, and among more the predicted one.
    explained: Ints

    @property
    def chosen(self) -> Floats:
        """Each row's explained score."""
        return np.asarray(self.values[np.arange(len(self.values)), self.explained])


@dataclass(frozen=True)
class Scorer:
    """A fitted model as a function from rows to scores."""

    estimator: Any
    problem: Problem
    # The number of columns that it was fitted on. It works through them all, though it may need only a few.
    width: int

    @property
    def has_scores(self) -> bool:
        """Whether the model gives more than a class."""
        methods = ("predict_proba", "decision_function")
        return not self.problem.classes or any(hasattr(self.estimator, name) for name in methods)

    @property
    def rows_a_call(self) -> int:
        """How many rows the model is given at once, which bounds its memory."""
        return min(max(_VALUES_A_CALL // self.width, 1), _ROWS_A_CALL)

    def __call__(self, x: pd.DataFrame) -> Scores:
        """The scores of these rows."""
        step = self.rows_a_call
        with fitted.one_thread():
            answers = [ask(self.estimator, x.iloc[at : at + step], self.problem) for at in range(0, len(x), step)]
        values, explained = zip(*map(self._in_codes, answers), strict=True)
        return Scores(np.concatenate(values), answers[0].score_kind or "prediction", np.concatenate(explained))

    def _in_codes(self, answers: Answers) -> tuple[Floats, Ints]:
        rows = len(answers.predicted)
        if answers.scores is None or answers.labels is None:
            return np.array(answers.predicted, float)[:, None], np.zeros(rows, int)
        classes = self.problem.classes
        values = np.asarray(answers.scores, float)[:, [answers.labels.index(name) for name in classes]]
        if self.problem.is_binary:
            return values, np.full(rows, self.problem.shown_class)
        return values, np.array([classes.index(name) for name in answers.predicted])
