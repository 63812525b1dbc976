"""Score the test predictions of several splits together."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from doubleloop.protocol.arrays import Ints
from doubleloop.protocol.outputs import Output
from doubleloop.protocol.problem import Problem
from doubleloop.protocol.scoring import Score, origin_weights, score, why_undefined
from doubleloop.spec.metrics import METRICS


@dataclass(frozen=True)
class Tested:
    """One split's test positions, and what its model said of them."""

    split: int
    positions: Ints
    output: Output


@dataclass(frozen=True)
class Pool:
    problem: Problem
    parts: Sequence[Tested]

    @cached_property
    def positions(self) -> Ints:
        return np.concatenate([part.positions for part in self.parts])

    @cached_property
    def output(self) -> Output:
        return Output.joining([part.output for part in self.parts])

    def within(self, wanted: Ints) -> "Pool":
        """Only these rows of the pool."""
        part_of = np.searchsorted(np.cumsum([len(part.positions) for part in self.parts]), wanted, side="right")
        pieces = ((self.parts[index].split, wanted[part_of == index]) for index in np.unique(part_of))
        return Pool(self.problem, [Tested(s, self.positions[rows], self.output.take(rows)) for s, rows in pieces])

    def score(self, metric: str, *, origins_once: bool = False) -> Score:
        if not self.parts:
            return Score(None, "No split has predictions.")
        problem = self.problem
        truth, groups = problem.y[self.positions], problem.groups
        weights = origin_weights(groups[self.positions]) if origins_once and groups is not None else None
        result = score(metric, problem, truth, self.output, weights)
        ranks = metric.startswith("roc_auc") or METRICS[metric].needs == "ranking"
        if result.value is None or not ranks:
            return result
        if not all(why_undefined("roc_auc", problem, problem.y[part.positions]) for part in self.parts):
            return result
        # Holding out a class lowers that model's prior for it, so a model that knows only the prior gets AUC 0.
        cause = (
            "No test set holds every class, so pooling ranks the scores of different models against each other, "
            "which biases the result downwards."
        )
        auc = score("roc_auc_ovr" if metric.startswith("roc_auc_") else "roc_auc", problem, truth, self.output, weights)
        if auc.value is not None and auc.value < 0.5:
            return Score(None, f"{cause} Here it falls below chance and means nothing. Use stratified k-fold.")
        return Score(result.value, cause)
