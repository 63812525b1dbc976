"""Fit one cell exactly as scikit-learn would."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.learners.pipelines import build_pipeline
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.aggregation import combined
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.kept_work import KeptWork
from doubleloop_worker.training.wrappers import fit_wrapped


@dataclass(frozen=True)
class Fold:
    """One division into training and test rows, with the data and what is wanted of a fit on it."""

    problem: Problem
    features: Features
    train: Ints
    test: Ints
    seed: int
    # Whether the scores must be exact to the last bit: an outer cell shows them, and a wrapper learns from them.
    outer: bool
    with_scores: bool
    memory_bytes: int
    # Set where the same rows may be fitted again with other targets.
    kept: KeptWork | None = None
    # False where nobody reads an outer fit's coefficients.
    with_terms: bool = True

    @property
    def needs_model(self) -> bool:
        """Whether a linear model's coefficients are recorded, so that predictions alone will not do."""
        return self.outer and self.with_terms

    @cached_property
    def training(self) -> Problem:
        """The problem of the training rows."""
        return self.problem.subset(self.train)


def plain_model(fold: Fold, recipe: Recipe) -> Any:
    """The recipe's whole pipeline, within its wrappers, fitted on the fold's training rows."""

    def build(rows: Problem) -> Any:
        return build_pipeline(recipe, rows, fold.features, rows.y, fold.seed, weights=rows.weights)

    return fit_wrapped(build, recipe, fold.training, fold.features.matrix[fold.train], fold.seed)


def row_output(fold: Fold, model: Any, x: Floats) -> Output:
    """What a model says of each of the fold's test rows, which `x` holds once or several times over."""
    task = fold.problem.task
    output = fold.problem.task.output_of(model, x, fold.problem, with_scores=fold.with_scores)
    if not fold.with_scores:
        return output
    return task.with_row_terms(output, model, x, fold.problem.y[np.resize(fold.test, len(x))], fold.training)


def scored_output(fold: Fold, model: Any, of_rows: Output) -> Output:
    """A model's output for what is scored, from its output for the fold's test rows."""
    return combined(fold.problem, fold.test, of_rows, getattr(model, "best_threshold_", None))
