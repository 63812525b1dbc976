"""A pipeline that takes the rows' weights and origins along, and whose steps may change the rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectorMixin
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.metadata_routing import MetadataRequest

from .class_weights import fit_with_class_weights
from .columns import categories_of, kept_among, sources
from .rows import Array, Rows
from .strata import beside_stratum

ENCODER = "columns"

# From an unfitted estimator and the training rows to a fitted one, which may be of another class.
Fit = Callable[[Any, Rows], Any]


class TrainingPipeline(Pipeline):  # type: ignore[misc]
    """A pipeline for one fit. After it, its steps would serve in scikit-learn's own Pipeline."""

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        fit_with: Fit | None = None,
        strata: Any = None,
        keep: Sequence[int] = (),
        **options: Any,
    ) -> None:
        """`strata` is a transformer that numbers each row's stratum, from a column that the encoder drops.

        `keep` has the places of the kept columns, among those that the encoder takes.
        """
        super().__init__(steps, **options)
        self.fit_with = fit_with
        self.strata = strata
        self.keep = keep

    def get_metadata_routing(self) -> Any:
        """Asks a calibration or a threshold for the weights and origins of each of its folds."""
        request = MetadataRequest(owner=type(self).__name__)
        for name in ("sample_weight", "groups"):
            request.fit.add_request(param=name, alias=True)
        return request

    def fit(self, X: Any, y: Array, sample_weight: Array | None = None, groups: Array | None = None) -> Self:
        """Fit each step in turn, and then the estimator. Only the estimator sees the weights."""
        rows = with_keep(Rows(X, y, sample_weight, groups), self.keep)
        *steps, (last, estimator) = self.steps
        for index, (name, step) in enumerate(steps):
            fitted, rows = fit_encoder(step, rows) if name == ENCODER else fit_step(step, rows)
            steps[index] = name, fitted
        if self.strata is not None:
            steps, rows = beside_stratum(steps, rows, self.strata, X)
        self.steps: list[tuple[str, Any]] = [*steps, (last, fit_estimator(estimator, rows, self.fit_with))]
        return self

    def plain(self) -> Any:
        """The fitted steps in scikit-learn's own Pipeline."""
        return Pipeline(self.steps)


def with_keep(rows: Rows, places: Sequence[int]) -> Rows:
    """The rows as the encoder takes them, with the columns at these places kept."""
    return replace(rows, keep=np.isin(np.arange(rows.x.shape[1]), places)) if places else rows


def fit_encoder(encoder: Any, rows: Rows) -> tuple[Any, Rows]:
    """The fitted encoder, and the rows that it gives."""
    x = encoder.fit_transform(rows.x, rows.y)
    width = rows.x.shape[1]
    keep = None if rows.keep is None else kept_among(sources(encoder, width), rows.keep)
    return encoder, replace(rows, x=x, categories=categories_of(encoder, width), keep=keep)


def fit_step(step: Any, rows: Rows) -> tuple[Any, Rows]:
    """What transforms new rows in this step's place, and the training rows that it gives."""
    if hasattr(step, "fitted_to"):
        fitted_and_rows: tuple[Any, Rows] = step.fitted_to(rows)
        return fitted_and_rows
    # As in a Pipeline: for some steps fit_transform rounds differently from fit and then transform.
    x = step.fit_transform(rows.x, rows.y) if hasattr(step, "fit_transform") else None
    x = step.fit(rows.x, rows.y).transform(rows.x) if x is None else x
    categories = rows.categories
    if categories is not None and isinstance(step, SelectorMixin):
        categories = categories[step.get_support()]
    elif not isinstance(step, OneToOneFeatureMixin) or isinstance(step, Normalizer):
        categories = None
    return step, replace(rows, x=x, categories=categories)


def fit_estimator(model: Any, rows: Rows, fit_with: Fit | None) -> Any:
    """The fitted model. Where it wraps an estimator for each label or for a scaled target, `fit_with` fits that."""
    if fit_with is None and rows.weights is None:
        model.fit(rows.x, rows.y)
        return model
    fit = fit_with or with_weights
    name = {OneVsRestClassifier: "estimator", TransformedTargetRegressor: "regressor"}.get(type(model))
    if name is None:
        return fit(model, rows)
    inner = getattr(model, name)
    model.set_params(**{name: _StandIn(lambda y: fit(clone(inner), replace(rows, y=y)))}).fit(rows.x, rows.y)
    if name == "regressor":
        model.regressor_ = model.regressor_.fitted_
    else:
        # A label that never varies has no estimator.
        model.estimators_ = [getattr(stand_in, "fitted_", stand_in) for stand_in in model.estimators_]
    return model.set_params(**{name: inner})


def with_weights(estimator: Any, rows: Rows) -> Any:
    """The estimator, fitted in the usual way. With row weights, "balanced" is settled here, alike for all."""
    if rows.weights is not None and getattr(estimator, "class_weight", None) == "balanced":
        return fit_with_class_weights(estimator, rows)
    estimator.fit(rows.x, rows.y, **rows.weighing)
    return estimator


class _StandIn(BaseEstimator):  # type: ignore[misc]
    """Takes an estimator's place while its wrapper is fitted, to learn which target the wrapper gives it."""

    def __init__(self, function: Callable[[Array], Any]) -> None:
        self.function = function

    def fit(self, X: Any, y: Array) -> Self:
        self.fitted_ = self.function(np.asarray(y))
        return self

    def predict(self, X: Any) -> Any:
        return self.fitted_.predict(X)
