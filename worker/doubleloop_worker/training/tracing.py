"""Trace what a fitted pipeline uses back to the user's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline

from doubleloop.arrays import Floats
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.portable.columns import ConfoundRemover, sources
from doubleloop.portable.pipeline import ENCODER
from doubleloop.portable.survival_models import CENTRE
from doubleloop.tasks.problem import Features, Problem

_ROWS_CHECKED = 200

# A fitted encoder, the recipe's fitted steps, and the fitted estimator. The first and the last may be None.
Parts = Sequence[Any]


def pipeline_in(model: Any) -> Any:
    """The pipeline that was fitted on all the training rows, within a calibration and a threshold."""
    model = model.estimator_ if isinstance(model, TunedThresholdClassifierCV) else model
    return model.calibrated_classifiers_[0].estimator if isinstance(model, CalibratedClassifierCV) else model


def parts_of(pipeline: Pipeline) -> Parts:
    """Those of a pipeline from `build_pipeline`."""
    return [None] * (ENCODER not in pipeline.named_steps) + [step for _, step in pipeline.steps]


def kept_terms(parts: Parts, recipe: Recipe, problem: Problem, features: Features) -> Terms:
    """The terms that reach the estimator. A linear one's are those with a coefficient, on the scale that it saw."""
    encoder, *steps, estimator = parts
    terms = _encoded(encoder, features)
    if isinstance(encoder, ConfoundRemover):
        terms = terms.take(np.flatnonzero(~encoder.is_confound_))
    for step, part in zip(steps, recipe.steps, strict=True):
        if isinstance(step, SelectorMixin):
            terms = terms.take(step.get_support(indices=True))
        elif not ((learner := catalogue.steps()[part.name]).by_column or learner.resamples):
            return terms
    if (weights := _coefficients(estimator, problem)) is None or weights.shape[1] != len(terms.columns):
        return terms
    return replace(terms, coefficients=weights * _side(problem)).take(np.flatnonzero(weights.any(axis=0)))


def needed_columns(pipeline: Pipeline, recipe: Recipe, problem: Problem, features: Features) -> set[int]:
    """The columns whose values can change a prediction."""
    used = {*kept_terms(parts_of(pipeline), recipe, problem, features).columns.tolist(), *features.confounds}
    fills_from_others = features.needs_imputing and recipe.impute.strategy in ("knn", "iterative")
    return used.union(range(features.numeric)) if fills_from_others else used


def equation(pipeline: Pipeline, recipe: Recipe, problem: Problem, features: Features, x: Any) -> Terms:
    """Every term, and for a linear model their coefficients in the columns' own units. `x` holds training rows."""
    encoder, *steps, estimator = parts_of(pipeline)
    terms = _encoded(encoder, features)
    weights = _coefficients(estimator, problem)
    for step, part in reversed(list(zip(steps, recipe.steps, strict=True))):
        if weights is not None and isinstance(step, SelectorMixin):
            weights = step.inverse_transform(weights)
        elif weights is not None:
            weights = catalogue.steps()[part.name].weights_before(step, weights)
    if weights is None or (problem.classes and not hasattr(pipeline, "decision_function")):
        return terms
    if isinstance(encoder, ConfoundRemover):
        encoder, weights = encoder.encoder_, (encoder.matrix() @ weights.T).T
    rows = x[:: max(len(x) // _ROWS_CHECKED, 1)]
    scores = (pipeline.decision_function if problem.classes else pipeline.predict)(rows).reshape(len(rows), -1)
    if weights.shape != (scores.shape[1], len(terms.columns)):
        return terms
    # The equation is given only if it yields the model's own scores.
    rest = scores - encoder.transform(rows) @ weights.T
    if not np.ptp(rest, axis=0).max() <= 1e-6 * np.abs(scores).max():
        return terms
    return Terms(terms.columns, terms.levels, weights * _side(problem), rest.mean(axis=0) * _side(problem))


def _encoded(encoder: Any, features: Features) -> Terms:
    encoder = encoder.encoder_ if isinstance(encoder, ConfoundRemover) else encoder
    found = sources(encoder, features.matrix.shape[1])
    codes = [{name: code for code, name in enumerate(levels)} for levels in features.levels]

    def level(column: int, category: float | str | None) -> int:
        # A final model knows the categories by name.
        if isinstance(category, str):
            return codes[column - features.numeric][category]
        return NUMBER if category is None else MISSING if np.isnan(category) else int(category)

    return Terms(np.array([column for column, _ in found], np.int32), np.array([level(*s) for s in found], np.int32))


def _side(problem: Problem) -> int:
    """scikit-learn's score for two classes speaks for the second, and a coefficient should for the positive one."""
    return -1 if problem.positive == 0 else 1


def _coefficients(estimator: Any, problem: Problem) -> Floats | None:
    """With the rows that `Terms` has, or None if the estimator has no such."""
    if isinstance(estimator, TransformedTargetRegressor):
        inner = _coefficients(estimator.regressor_, problem)
        return None if inner is None else inner * estimator.transformer_.scale_
    if isinstance(estimator, Pipeline) and CENTRE in estimator.named_steps:
        return _coefficients(estimator[-1], problem)
    models = estimator.estimators_ if isinstance(estimator, OneVsRestClassifier) else [estimator]
    if not all(isinstance(getattr(model, "coef_", None), np.ndarray) for model in models):
        return None
    weights = np.vstack([model.coef_ for model in models]).astype(float)
    classes = len(problem.classes)
    # A model of a path has a column for each penalty.
    weights = weights.T if hasattr(estimator, "alphas_") and weights.shape[1] == 1 else weights
    if problem.row_classes is not None:
        # An SVM has a row for each pair of classes, and three classes make three pairs.
        is_pairwise = classes > 2 and hasattr(estimator, "decision_function_shape")
        if is_pairwise or len(getattr(estimator, "classes_", ())) != classes:
            return None
    return weights if len(weights) == (1 if problem.is_binary else max(classes, 1)) else None
