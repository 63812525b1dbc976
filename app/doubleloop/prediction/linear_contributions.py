"""A linear model's exact contributions: each coefficient times its term's distance from the training mean."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from doubleloop.arrays import Floats
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.prediction.contributions import Contributions
from doubleloop.prediction.scores import Scale, Scores
from doubleloop.tasks.problem import Problem

_TOLERANCE = 1e-6
# Closer than this to 0, a probability has too few digits for its logarithm.
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class ColumnEffect:
    """What one column adds to each linear score, before its mean is taken off."""

    # By category, or under None for each unit of a number.
    coefficients: Mapping[str | None, Floats]
    # What a gap adds beyond its imputed value: by its mark, or as a category.
    of_gap: Floats
    imputed: float = 0.0

    def of(self, values: "pd.Series[float] | pd.Series[str]") -> Floats:
        """A row for each value, and a column for each score."""
        is_gap = values.isna().to_numpy()
        if None in self.coefficients:
            added = np.outer(np.where(is_gap, self.imputed, values.to_numpy(float)), self.coefficients[None])
        else:
            # A category that the model never saw adds nothing, and has the last line.
            lines = np.array([*self.coefficients.values(), np.zeros_like(self.of_gap)])
            added = lines[pd.Index(list(self.coefficients), dtype=object).get_indexer(pd.Index(values))]
        return np.asarray(added + np.outer(is_gap, self.of_gap))


def effects_of(terms: Terms, problem: Problem, levels: Sequence[Sequence[str]]) -> dict[str, ColumnEffect]:
    """The effect of each column that has terms. `problem` has the columns that they number, with these categories."""
    columns = problem.columns
    numeric = len(columns) - len(levels)
    by_column: dict[int, dict[str | None, Floats]] = defaultdict(dict)
    of_gaps = {}
    for place, level, values in zip(terms.columns.tolist(), terms.levels.tolist(), terms.coefficients.T, strict=True):
        if level == MISSING:
            of_gaps[place] = values
        else:
            by_column[place][None if level == NUMBER else levels[place - numeric][level]] = values
    nothing = np.zeros(len(terms.coefficients))
    return {
        columns[place].name: ColumnEffect(by_column[place], of_gaps.get(place, nothing))
        for place in np.unique(terms.columns).tolist()
    }


@dataclass(frozen=True)
class LinearScore:
    """A model's linear scores, as the score of the mean training row and what each column adds to that."""

    problem: Problem
    effects: Mapping[str, ColumnEffect]
    # Each column's mean effect in the training rows.
    means: Mapping[str, Floats]
    baseline: Floats
    # What a calibration or an update has multiplied the score by.
    slope: float = 1.0

    @classmethod
    def of(
        cls,
        problem: Problem,
        effects: Mapping[str, ColumnEffect],
        intercepts: Floats,
        training: Iterable[pd.DataFrame],
        *,
        fills_with_mean: bool,
    ) -> Self:
        """The score around the means of the training rows, which come a few columns at a time."""
        filled = {}
        means = {}
        for block in training:
            for name in block.columns:
                values = block[name]
                # The column of strata has no terms.
                effect = effects.get(name) or ColumnEffect({}, np.zeros(len(intercepts)))
                if None in effect.coefficients:
                    numbers = values.to_numpy(float)
                    known = numbers[~np.isnan(numbers)]
                    effect = replace(effect, imputed=float(known.mean() if fills_with_mean else np.median(known)))
                filled[name] = effect
                means[name] = effect.of(values).mean(axis=0)
        return cls(problem, filled, means, intercepts + np.sum(list(means.values()), axis=0))

    def matching(self, x: pd.DataFrame, scores: Scores) -> Self | None:
        """This score, rescaled if need be, so that it gives the model's own for these rows; or None if none does."""
        totals = self._totals(x)
        if self._agrees(totals, scores):
            return self
        if totals.shape[1] > 1:
            return None
        real = scores.chosen
        if scores.scale == "probability":
            real = np.where(scores.values.min(axis=1) > _LEAST_PROBABILITY, special.logit(real), np.nan)
        usable = np.isfinite(real)
        design = np.column_stack([np.ones(len(x)), totals])
        (shift, slope), *_ = np.linalg.lstsq(design[usable], real[usable])
        rescaled = replace(self, baseline=shift + slope * self.baseline, slope=slope * self.slope)
        return rescaled if self._agrees(shift + slope * totals, scores) else None

    def contributions(self, x: pd.DataFrame, scores: Scores) -> Contributions | None:
        """The contributions for these rows, or None unless they add up to the model's own scores."""
        rows = np.arange(len(x))
        explained = scores.explained if len(self.baseline) > 1 else np.zeros(len(x), int)
        # Only the differences between the classes' scores bear on their probabilities.
        is_centred = len(self.baseline) > 1 and scores.scale == "probability"

        def of_explained(by_score: Floats) -> Floats:
            return np.asarray(by_score[rows, explained] - (by_score.mean(axis=1) if is_centred else 0))

        baselines = np.tile(self.baseline, (len(x), 1))
        totals = baselines.copy()
        values = np.empty(x.shape)
        for place, name in enumerate(x.columns):
            added = self._added(x, name)
            totals += added
            values[:, place] = of_explained(added)
        if not self._agrees(totals, scores):
            return None
        scale: Scale = scores.scale
        if scale == "probability":
            scale = "centred_log_probability" if is_centred else "log_odds"
        classes = self.problem.classes
        return Contributions(list(x.columns), of_explained(baselines), values, scale, classes, scores.explained)

    def _added(self, x: pd.DataFrame, name: str) -> Floats:
        return self.slope * (self.effects[name].of(x[name]) - self.means[name])

    def _totals(self, x: pd.DataFrame) -> Floats:
        return np.asarray(self.baseline + sum(self._added(x, name) for name in x.columns))

    @staticmethod
    def _agrees(totals: Floats, scores: Scores) -> bool:
        is_single = totals.shape[1] == 1
        real = scores.chosen[:, None] if is_single else scores.values
        if scores.scale == "probability":
            risks = special.expit(totals) if is_single else special.softmax(totals, axis=1)
            return bool(np.abs(risks - real).max() <= _TOLERANCE)
        return bool(np.allclose(totals, real, rtol=_TOLERANCE, atol=_TOLERANCE * float(np.median(np.abs(real)))))
