"""Build the scikit-learn pipeline of a recipe."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from doubleloop.arrays import Array
from doubleloop.learners import catalogue
from doubleloop.learners.encoding import build_encoder
from doubleloop.learners.recipes import Part, Recipe
from doubleloop.spec.base import Params
from doubleloop.spec.labels import label_among
from doubleloop.tasks.problem import Features, Problem


def build_pipeline(recipe: Recipe, problem: Problem, features: Features, y: Array, seed: int) -> Any:
    """The unfitted pipeline of a recipe: encoder, steps and estimator. `y` is the target of the rows to be fitted."""
    steps = [("columns", encoder)] if (encoder := build_encoder(features)) is not None else []
    steps += [(f"step_{step.name}", build_step(step, problem, seed)) for step in recipe.steps]
    return Pipeline([*steps, ("estimator", build_estimator(recipe, problem, y))])


def with_seen_classes(training: Problem) -> Problem:
    """These rows, with only the classes that they hold, numbered afresh.

    CalibratedClassifierCV numbers them so on its folds, and a pipeline inside it must name its weights likewise.
    """
    seen, y = np.unique(training.y, return_inverse=True)
    return replace(training, y=y, classes=[training.classes[code] for code in seen])


def build_step(step: Part, problem: Problem, seed: int) -> Any:
    """The unfitted transformer of one preprocessing step."""
    arguments = catalogue.steps()[step.name].step_arguments(step.params, problem, seed)
    return resolve_name(step.path)(**arguments)


def build_estimator(recipe: Recipe, problem: Problem, y: Array) -> Any:
    """The recipe's unfitted estimator, wrapped where it must take several targets or a standardised one."""
    estimator = resolve_name(recipe.estimator.path)(**estimator_params(recipe.estimator, problem, y))
    native = catalogue.estimators()[recipe.estimator.name].native_multilabel
    estimator = problem.task.for_target(estimator, takes_several_targets=native)
    return TransformedTargetRegressor(estimator, transformer=StandardScaler()) if recipe.scale_target else estimator


def estimator_params(part: Part, problem: Problem, y: Array) -> Params:
    """The arguments of an estimator's class. Models see class codes, so labels in parameters become codes."""
    params, learner = dict(part.params), catalogue.estimators()[part.name]
    weights = params.get("class_weight")
    if weights == "inverse_positive":
        assert problem.positive is not None
        share = np.mean(y == problem.positive)
        params["class_weight"] = {problem.positive: 1 / share if share else 1.0, 1 - problem.positive: 1.0}
    elif isinstance(weights, dict):
        given = {label_among(label, problem.classes): weight for label, weight in weights.items()}
        by_code = {code: given.get(problem.classes[code], 1.0) for code in np.unique(y).tolist()}
        params["class_weight"] = dict(enumerate(by_code.values())) if learner.renumbers_classes else by_code
    for name in learner.class_parameters if problem.task.has_one_class_a_row else ():
        if params[name] is not None:
            params[name] = problem.classes.index(label_among(str(params[name]), problem.classes))
    return params
