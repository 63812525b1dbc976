"""Build the scikit-learn pipeline of a recipe."""

from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.preprocessing import StandardScaler

from doubleloop.arrays import Array, Floats
from doubleloop.errors import listed
from doubleloop.learners import catalogue
from doubleloop.learners.encoding import build_encoder, stratum_encoder
from doubleloop.learners.recipes import Part, Recipe, variant_for
from doubleloop.portable.causes import fit_by_cause
from doubleloop.portable.keeping import BesideKept
from doubleloop.portable.pipeline import ENCODER, Fit, TrainingPipeline, with_weights
from doubleloop.spec.base import Params
from doubleloop.spec.labels import label_among
from doubleloop.tasks.problem import Features, Problem


def build_pipeline(
    recipe: Recipe, problem: Problem, features: Features, y: Array, seed: int, *, weights: Floats | None = None
) -> Any:
    """The unfitted pipeline of a recipe: encoder, steps and estimator. `y` and `weights` are of the rows to fit."""
    encoder = build_encoder(recipe, features, seed)
    steps = [] if encoder is None else [(ENCODER, encoder)]
    for step in recipe.steps:
        transformer = build_step(step, problem, seed)
        steps.append((f"step_{step.name}", BesideKept(transformer) if passes_kept_by(step, problem) else transformer))
    steps.append(("estimator", build_estimator(recipe, problem, y, weights)))
    assert (recipe.strata is None) == (features.stratum is None), "the features are those that the method sees"
    strata = (
        None if features.stratum is None else ColumnTransformer([("stratum", stratum_encoder(), [features.stratum])])
    )
    fit = fit_function(recipe, problem, y, weights)
    return TrainingPipeline(steps, fit_with=fit, strata=strata, keep=problem.places_of_keep)


def passes_kept_by(step: Part, problem: Problem) -> bool:
    """Whether the problem has kept columns, which must go round this step."""
    return bool(problem.keep) and not catalogue.steps()[step.name].takes_kept


def with_seen_classes(training: Problem) -> Problem:
    """These rows, with only the classes that they hold, numbered afresh.

    CalibratedClassifierCV numbers them so on its folds, and a pipeline inside it must name its weights likewise.
    """
    seen, y = np.unique(training.y, return_inverse=True)
    return replace(training, y=y, classes=[training.classes[code] for code in seen])


def build_step(step: Part, problem: Problem, seed: int) -> Any:
    """The unfitted transformer of one preprocessing step."""
    transformer = resolve_name(step.path)(**catalogue.steps()[step.name].step_arguments(step.params, problem, seed))
    return resolve_name(step.fit_with)(transformer) if step.fit_with else transformer


def build_estimator(recipe: Recipe, problem: Problem, y: Array, weights: Floats | None) -> Any:
    """The recipe's unfitted estimator, wrapped where it must take several targets or a standardised one."""
    part = recipe.estimator
    learner = catalogue.estimators()[recipe.estimator.name]
    params = {k: v for k, v in estimator_params(part, problem, y, weights).items() if k not in part.fit_parameters}
    estimator = resolve_name(part.path)(**params)
    model = problem.task.for_target(estimator, takes_several_targets=learner.native_multilabel)
    if recipe.scale_target:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
    is_cloned = model is not estimator or recipe.calibration or recipe.threshold
    lost = params.keys() - estimator.get_params().keys() if learner.provider and is_cloned else set()
    if lost:
        raise ValueError(
            f"{part.name} leaves {listed(sorted(lost))} out of get_params, so a copy of it would lack that."
        )
    return model


def fit_function(recipe: Recipe, problem: Problem, y: Array, weights: Floats | None) -> Fit | None:
    """What fits the recipe's estimator, where its own `fit` does not."""
    fit = _own_fit_function(recipe, problem, y, weights)
    if problem.competing or problem.entries is not None:
        return partial(fit_by_cause, fit=fit or with_weights, has_competing=bool(problem.competing))
    return fit


def _own_fit_function(recipe: Recipe, problem: Problem, y: Array, weights: Floats | None) -> Fit | None:
    part = recipe.estimator
    of_keep = variant_for(catalogue.estimators()[part.name], problem.task).fit_with_keep if problem.keep else None
    path = of_keep or part.fit_with
    if path is None:
        return None
    options = {k: v for k, v in estimator_params(part, problem, y, weights).items() if k in part.fit_parameters}
    if catalogue.estimators()[part.name].takes_raw_columns:
        options["coded"] = len(problem.categorical) if recipe.keeps_categories else 0
    if recipe.strata:
        options["has_strata"] = True
    return partial(resolve_name(path), **options)


def estimator_params(part: Part, problem: Problem, y: Array, weights: Floats | None) -> Params:
    """The arguments of an estimator's class. Models see class codes, so labels in parameters become codes."""
    params = dict(part.params)
    learner = catalogue.estimators()[part.name]
    class_weight = params.get("class_weight")
    if class_weight == "inverse_positive":
        assert problem.positive is not None
        share = np.average(y == problem.positive, weights=weights)
        params["class_weight"] = {problem.positive: 1 / share if share else 1.0, 1 - problem.positive: 1.0}
    elif isinstance(class_weight, dict):
        given = {label_among(label, problem.classes): weight for label, weight in class_weight.items()}
        by_code = {code: given.get(problem.classes[code], 1.0) for code in np.unique(y).tolist()}
        params["class_weight"] = dict(enumerate(by_code.values())) if learner.renumbers_classes else by_code
    for name in learner.class_parameters:
        if problem.row_classes is not None and params[name] is not None:
            params[name] = problem.classes.index(label_among(str(params[name]), problem.classes))
    return params
