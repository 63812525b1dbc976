"""Fit one cell exactly as scikit-learn would."""

from dataclasses import dataclass
from typing import Any

from doubleloop.arrays import Ints
from doubleloop.learners.pipelines import build_pipeline
from doubleloop.learners.recipes import Recipe
from doubleloop.tasks.aggregation import combined
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.wrappers import fit_wrapped


@dataclass(frozen=True)
class Fold:
    """One division into training and test rows, with the data and what is wanted of a fit on it."""

    problem: Problem
    features: Features
    train: Ints
    test: Ints
    seed: int
    # An outer cell shows its class scores, so they must be exact to the last bit.
    outer: bool
    with_scores: bool
    memory_bytes: int


def fit_plainly(fold: Fold, recipe: Recipe) -> Output:
    """Fit the recipe's whole pipeline on the fold's training rows, and return its output for what is scored."""

    def build(rows: Problem) -> Any:
        return build_pipeline(recipe, rows, fold.features, rows.y, fold.seed)

    model = fit_wrapped(build, recipe, fold.problem.subset(fold.train), fold.features.matrix[fold.train], fold.seed)
    output = fold.problem.task.output_of(
        model, fold.features.matrix[fold.test], fold.problem, with_scores=fold.with_scores
    )
    return combined(fold.problem, fold.test, output, model.best_threshold_ if recipe.threshold else None)
