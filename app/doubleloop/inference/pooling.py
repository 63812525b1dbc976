"""Score the test predictions of several splits together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.base import Predictions, Score
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score, score_at, why_undefined

_FAR_BELOW_CHANCE = 0.35
_NOTABLE_GAP = 0.01


@dataclass(frozen=True)
class Tested:
    """One split's test positions, and what its model said of them."""

    split: int
    positions: Ints
    output: Output
    # Each class's share of the training rows, which in a predefined split need not be all the other rows.
    priors: Floats


@dataclass(frozen=True)
class Pool:
    """The test predictions of several splits, taken together."""

    problem: Problem
    parts: Sequence[Tested]
    # Bootstrap scores, which every comparison with another method needs again.
    resampled: dict[tuple[str, bool, bool], Floats | None] = field(default_factory=dict, init=False, compare=False)

    @cached_property
    def positions(self) -> Ints:
        """The tested positions, split after split."""
        return np.concatenate([part.positions for part in self.parts])

    @cached_property
    def output(self) -> Output:
        """What the models said of `positions`."""
        return Output.joining([part.output for part in self.parts])

    @cached_property
    def rows(self) -> Ints:
        """The distinct positions, rising."""
        return np.unique(self.positions)

    @cached_property
    def _part_of(self) -> Ints:
        return np.repeat(np.arange(len(self.parts)), [len(part.positions) for part in self.parts])

    def units(self, *, by_origin: bool) -> Ints:
        """For each prediction, the number of its origin or its row, from 0."""
        if by_origin and self.problem.groups is not None:
            return np.unique(self.problem.groups[self.positions], return_inverse=True)[1]
        return self.rows.searchsorted(self.positions)

    def row_values(self, metric: str) -> Floats | None:
        """Each prediction's own value, for a metric that is the mean of such."""
        of_rows = self.problem.task.metrics[metric].row_values
        return (
            of_rows(Predictions(self.problem, self.problem.y[self.positions], self.output, None)) if of_rows else None
        )

    def within(self, wanted: Ints) -> "Pool":
        """Only these rows of the pool, which must rise."""
        parts = []
        start = 0
        for index, count in Counter(self._part_of[wanted].tolist()).items():
            part = self.parts[index]
            rows = wanted[start : start + count]
            start = start + count
            parts.append(Tested(part.split, self.positions[rows], self.output.take(rows), part.priors))
        return Pool(self.problem, parts)

    def shared_with(self, other: "Pool") -> "Pool":
        """Only the splits that the other pool has too."""
        splits = {part.split for part in other.parts}
        parts = [part for part in self.parts if part.split in splits]
        return self if len(parts) == len(self.parts) else Pool(self.problem, parts)

    def score(self, metric: str, *, origins_once: bool = False) -> Score:
        """The metric over all the predictions, with a reason where pooling biases it."""
        if not self.parts:
            return Score(None, "No split has predictions.")
        problem = self.problem
        if reason := problem.task.why_not_scored(metric, self.output):
            return Score(None, reason)
        truth = self.problem.y[self.positions]
        weights = problem.weights_at(self.positions, origins_once=origins_once)
        result = score(metric, problem, truth, self.output, weights)
        if result.value is None or not self._prior_points_away:
            return result
        cause = (
            "The test sets differ much in their classes, and holding out a class makes that model expect less of it. "
            "Pooling the predictions of different models therefore biases the result downwards."
        )
        if METRICS[metric].is_ranking:
            ranking = "roc_auc_ovr" if metric.startswith("roc_auc_") else "roc_auc"
            auc = score(ranking, problem, truth, self.output, weights).value
            if auc is not None and auc < 0.5:
                return Score(None, f"{cause} Here it falls below chance and means nothing. Use stratified k-fold.")
        return Score(result.value, cause)

    def split_scores(self, metric: str, *, origins_once: bool = False) -> list[float]:
        """The score of each split for which it is defined."""
        values = [
            score_at(metric, self.problem, part.positions, part.output, origins_once=origins_once).value
            for part in self.parts
        ]
        return [value for value in values if value is not None]

    def score_beside(self, metric: str, mean: float | None, *, origins_once: bool = False) -> Score:
        """The pooled score, with a reason where ranking different fits together parts it from the splits' `mean`."""
        result = self.score(metric, origins_once=origins_once)
        if result.value is None or len(self.parts) < 2 or not METRICS[metric].is_ranking:
            return result
        if mean is not None and abs(result.value - mean) <= _NOTABLE_GAP:
            return result
        cause = "This ranks the scores of different fits together, and they need not share a scale."
        advice = None if mean is None else f"Compare methods by the mean over the splits, {mean:.3f}."
        return Score(result.value, " ".join(filter(None, (result.reason, cause, advice))))

    @cached_property
    def _prior_points_away(self) -> bool:
        """Whether a model that knows only its training rows' class shares would rank far below chance."""
        problem = self.problem
        truth = self.problem.y[self.positions]
        if not problem.classes or len(self.parts) < 2 or why_undefined("roc_auc", problem, truth):
            return False
        priors = np.array([part.priors for part in self.parts])
        if not np.ptp(priors, axis=0).any():
            return False
        auc = score("roc_auc", problem, truth, Output(truth, priors[self._part_of])).value
        return auc is not None and auc < _FAR_BELOW_CHANCE


def effective_rows(positions: Ints, weights: Floats | None = None) -> float:
    """Kish's count: the distinct rows where all were tested equally often, and fewer where some weigh more."""
    totals = np.bincount(np.unique(positions, return_inverse=True)[1], weights)
    return float(totals.sum() ** 2 / (totals @ totals)) if len(positions) else 0.0
