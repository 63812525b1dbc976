"""Explain a final model's predictions: exactly if it is linear, and otherwise by Shapley values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.errors import Invalid
from doubleloop.learners.terms import Terms
from doubleloop.prediction import shapley
from doubleloop.prediction.contributions import Contributions
from doubleloop.prediction.linear_contributions import LinearScore, effects_of
from doubleloop.prediction.scores import Scorer
from doubleloop.prediction.training import rows_as_frame
from doubleloop.tasks.problem import Problem, features_of

MOST_VALUES = 5_000_000
_SAMPLED_ROWS = 2000
_FEWEST_SAMPLED_ROWS = 20
_SAMPLED_VALUES = 400_000
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class StoredEquation:
    """A linear model's terms, with the columns and the categories that they number."""

    terms: Terms
    problem: Problem
    levels: Sequence[Sequence[str]]
    fills_with_mean: bool


@dataclass(frozen=True)
class Explainer:
    """Explains one model against its training rows. What it needs of them is worked out at the first request."""

    scorer: Scorer
    table: Table
    equation: StoredEquation | None

    def check(self, rows: int) -> None:
        """Raises Invalid if it cannot explain so many rows."""
        problem = self.scorer.problem
        if problem.labels:
            raise Invalid.at("explain", "A row of several labels has no one score. Fit a model for each label.")
        if not self.scorer.has_scores:
            raise Invalid.at("explain", "The model gives only classes, and no score. Give its method calibration.")
        columns = len(problem.features)
        if rows * columns > MOST_VALUES:
            remedy = f"Send at most {MOST_VALUES // columns:,} rows at a time."
            raise Invalid.at("explain", f"A request may explain {MOST_VALUES:,} values. {remedy}")
        if self._linear is None:
            shapley.check_size(rows, columns)

    def explain(self, x: pd.DataFrame) -> Contributions:
        """The contributions for these rows. Raises Invalid."""
        if np.isinf(x.select_dtypes("number").to_numpy()).any():
            raise Invalid.at("explain", "An infinite value has no contribution. Correct it, or leave the cell empty.")
        scores = self.scorer(x)
        exact = self._linear.contributions(x, scores) if self._linear else None
        if exact:
            return exact
        shapley.check_size(*x.shape)
        return shapley.contributions(self.scorer, self._reference, x, scores)

    @cached_property
    def _linear(self) -> LinearScore | None:
        """The model's equation, if that gives its real scores. An isotonic calibration, for one, bends them."""
        equation = self.equation
        if equation is None:
            return None
        linear = LinearScore.of(
            self.scorer.problem,
            effects_of(equation.terms, equation.problem, equation.levels),
            equation.terms.intercepts,
            self._training(slice(None)),
            fills_with_mean=equation.fills_with_mean,
        )
        return linear.matching(self._sample, self.scorer(self._sample))

    @cached_property
    def _sample(self) -> pd.DataFrame:
        rows = len(self.scorer.problem.y)
        count = min(max(_SAMPLED_VALUES // self.scorer.width, _FEWEST_SAMPLED_ROWS), _SAMPLED_ROWS)
        return pd.concat(self._training(np.random.RandomState(0).permutation(rows)[:count]), axis=1)

    @cached_property
    def _reference(self) -> pd.DataFrame:
        return shapley.reference_rows(self._sample, self.scorer(self._sample), self.scorer.width)

    def _training(self, positions: Ints | slice) -> Iterator[pd.DataFrame]:
        """These training rows, a few columns at a time."""
        problem = self.scorer.problem
        step = max(_VALUES_AT_ONCE // self.table.rows, 1)
        for start in range(0, len(problem.features), step):
            block = replace(problem, rows=problem.rows[positions], features=problem.features[start : start + step])
            yield rows_as_frame(block, features_of(self.table, block))
