"""Trace what a fitted pipeline uses back to the user's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline

from doubleloop.arrays import Floats
from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.terms import MISSING, NUMBER, Terms
from doubleloop.portable.causes import models_of_causes
from doubleloop.portable.columns import ConfoundRemover, sources
from doubleloop.portable.keeping import within_union
from doubleloop.portable.pipeline import ENCODER
from doubleloop.portable.strata import unfolded
from doubleloop.portable.survival_models import CENTRE
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.shortcuts.encoding import BareEncoder

_ROWS_CHECKED = 200

# A fitted encoder, the recipe's fitted steps, and the fitted estimator. The first and the last may be None.
Parts = Sequence[Any]


def pipeline_in(model: Any) -> Any:
    """The pipeline that was fitted on all the training rows, within a calibration and a threshold."""
    model = model.estimator_ if isinstance(model, TunedThresholdClassifierCV | FixedThresholdClassifier) else model
    return model.calibrated_classifiers_[0].estimator if isinstance(model, CalibratedClassifierCV) else model


def parts_of(pipeline: Pipeline) -> Parts:
    """The fitted encoder, steps and estimator of a pipeline from `build_pipeline`."""
    parts = dict(unfolded(pipeline.steps))
    return [*parts.values()] if ENCODER in parts else [None, *parts.values()]


def kept_terms(parts: Parts, recipe: Recipe, problem: Problem, features: Features) -> Terms:
    """The terms that reach the estimator. A linear one's are those with a coefficient, on the scale that it saw."""
    encoder, *steps, estimator = parts
    terms = _encoded(encoder, features)
    if isinstance(encoder, ConfoundRemover):
        terms = terms.take(np.flatnonzero(~encoder.is_confound_))
    for step, part in zip(steps, recipe.steps, strict=True):
        learner = catalogue.steps()[part.name]
        if isinstance(step, SelectorMixin):
            terms = terms.take(step.get_support(indices=True))
        elif within_union(step) or not (learner.by_column or learner.resamples):
            return terms
    weights = _coefficients(estimator, problem)
    if weights is None or weights.shape[1] != len(terms.columns):
        return terms
    return replace(terms, coefficients=weights * _side(problem)).take(np.flatnonzero(weights.any(axis=0)))


def needed_columns(pipeline: Pipeline, recipe: Recipe, problem: Problem, features: Features) -> set[int]:
    """The columns whose values can change a prediction."""
    *steps, estimator = parts_of(pipeline)
    used = set(features.confounds)
    for of_cause in models_of_causes(estimator):
        used.update(kept_terms([*steps, of_cause], recipe, problem, features).columns.tolist())
    used.update([] if features.stratum is None else [features.stratum])
    fills_from_others = features.needs_imputing and recipe.impute.strategy in ("knn", "iterative")
    return used.union(range(features.numeric)) if fills_from_others else used


def equation(pipeline: Pipeline, recipe: Recipe, problem: Problem, features: Features, x: Any) -> Terms:
    """Every term, and for a linear model their coefficients in the columns' own units. `x` holds training rows."""
    encoder, *steps, estimator = parts_of(pipeline)
    terms = _encoded(encoder, features)
    weights = _coefficients(estimator, problem)
    for step, part in reversed(list(zip(steps, recipe.steps, strict=True))):
        if weights is None:
            break
        weights = _weights_before(step, catalogue.steps()[part.name], weights)
    if weights is None or (problem.classes and not hasattr(pipeline, "decision_function")):
        return terms
    if isinstance(encoder, ConfoundRemover):
        weights = (encoder.matrix() @ weights.T).T
        encoder = encoder.encoder_
    rows = x[:: max(len(x) // _ROWS_CHECKED, 1)]
    scores = pipeline.decision_function(rows) if problem.classes else pipeline.predict(rows)
    scores = scores.reshape(len(rows), -1)
    if weights.shape != (scores.shape[1], len(terms.columns)):
        return terms
    # The equation is given only if it yields the model's own scores.
    rest = scores - encoder.transform(rows) @ weights.T
    if not np.ptp(rest, axis=0).max() <= 1e-6 * np.abs(scores).max():
        return terms
    return Terms(terms.columns, terms.levels, weights * _side(problem), rest.mean(axis=0) * _side(problem))


def _weights_before(step: Any, learner: Learner, weights: Floats) -> Floats | None:
    """From weights on what a fitted step gives, those on what it takes; or None if it is not affine."""
    if isinstance(step, SelectorMixin):
        return np.asarray(step.inverse_transform(weights))
    union = within_union(step)
    if union is None:
        return learner.weights_before(step, weights)
    is_kept, of_others = union
    on_kept, on_others = np.hsplit(weights, [is_kept.sum()])
    before_others = learner.weights_before(of_others, on_others)
    if before_others is None:
        return None
    before = np.empty((len(weights), len(is_kept)))
    before[:, is_kept] = on_kept
    before[:, ~is_kept] = before_others
    return before


def _encoded(encoder: Any, features: Features) -> Terms:
    if encoder is None:
        columns = np.arange(features.matrix.shape[1], dtype=np.int32)
        return Terms(columns, np.full_like(columns, NUMBER))
    encoder = encoder.encoder_ if isinstance(encoder, ConfoundRemover) else encoder
    term_sources = encoder.sources() if isinstance(encoder, BareEncoder) else sources(encoder, features.matrix.shape[1])
    codes = [{name: code for code, name in enumerate(levels)} for levels in features.levels]

    def level(column: int, category: float | str | None) -> int:
        # A final model knows the categories by name.
        if isinstance(category, str):
            return codes[column - features.numeric][category]
        if category is None:
            return NUMBER
        return MISSING if np.isnan(category) else int(category)

    places = features.encoded_columns[[column for column, _ in term_sources]].tolist()
    levels = [level(place, category) for place, (_, category) in zip(places, term_sources, strict=True)]
    return Terms(np.array(places, np.int32), np.array(levels, np.int32))


def _side(problem: Problem) -> int:
    """The sign that makes a coefficient speak for the positive class, as scikit-learn's speak for the second."""
    return -1 if problem.positive == 0 else 1


def _coefficients(estimator: Any, problem: Problem) -> Floats | None:
    """A linear estimator's coefficients, with the rows that `Terms` has; or None if it has no such."""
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
    expected_rows = 1 if problem.is_binary else max(classes, 1)
    return weights if len(weights) == expected_rows else None
