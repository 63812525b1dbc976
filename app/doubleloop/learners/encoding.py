"""From the matrix of features to what the steps take: gaps filled, categories as 0 and 1, and confounds removed."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils.extmath import safe_sparse_dot

from doubleloop.arrays import Floats
from doubleloop.tasks.problem import Features


def build_encoder(features: Features) -> Any | None:
    """The transformer that comes before a method's steps, or None if none is needed.

    Among categories, missing is a level of its own.
    """
    encoder = SimpleImputer(strategy="median") if features.needs_imputing else None
    if features.numeric < features.matrix.shape[1]:
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        numeric, categorical = np.split(np.arange(features.matrix.shape[1]), [features.numeric])
        parts = [("numeric", encoder or "passthrough", numeric), ("categorical", one_hot, categorical)]
        encoder = ColumnTransformer(parts)
    return without_confounds(encoder, features)


def without_confounds(encoder: Any | None, features: Features) -> Any | None:
    """The encoder, followed by the removal of the features' confounds if they have any."""
    return ConfoundRemover(encoder, features.confounds) if features.confounds else encoder


def sources(encoder: Any, width: int) -> list[tuple[int, Any]]:
    """For each column that a fitted encoder makes of so many: which it comes from, and its category or else None."""
    encoder = encoder[-1] if isinstance(encoder, Pipeline) else encoder
    if isinstance(encoder, SimpleImputer):
        # It drops the columns that had no value.
        return [(column, None) for column in np.flatnonzero(~np.isnan(encoder.statistics_)).tolist()]
    if isinstance(encoder, OneHotEncoder):
        return [(column, category) for column, own in enumerate(encoder.categories_) for category in own.tolist()]
    if not isinstance(encoder, ColumnTransformer):
        return [(column, None) for column in range(width)]
    found, first = [], 0
    for _, part, columns in encoder.transformers_:
        found += (
            [(first + column, category) for column, category in sources(part, len(columns))] if len(columns) else []
        )
        first += len(columns)
    return found


class ConfoundRemover(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes all columns, and gives what least squares on the confounds leaves of the others."""

    def __init__(self, encoder: Any | None, confounds: Sequence[int]) -> None:
        self.encoder, self.confounds = encoder, confounds

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the encoding and the regressions from these rows. The targets play no part."""
        self.encoder_ = FunctionTransformer() if self.encoder is None else clone(self.encoder)
        encoded = self.encoder_.fit_transform(X)
        self.is_confound_ = np.isin([column for column, _ in sources(self.encoder_, X.shape[1])], self.confounds)
        confounds, others = encoded[:, self.is_confound_], encoded[:, ~self.is_confound_]
        self.regression_ = LinearRegression().fit(confounds, others)
        # What is left of a column that the confounds explain wholly is rounding, which scaling would magnify.
        self.is_left_ = (others - self.regression_.predict(confounds)).std(axis=0) > 1e-9 * others.std(axis=0)
        return self

    def transform(self, X: Any) -> Floats:
        """The residuals of the columns that are no confounds."""
        encoded = self.encoder_.transform(X)
        expected = self.regression_.predict(encoded[:, self.is_confound_])
        return np.asarray((encoded[:, ~self.is_confound_] - expected) * self.is_left_)

    def matrix(self) -> Any:
        """What `transform` multiplies the encoded columns by, before it adds a constant."""
        stacked = sparse.vstack([sparse.identity(len(self.is_left_)), sparse.csr_matrix(-self.regression_.coef_.T)])
        order = np.argsort(np.argsort(self.is_confound_, kind="stable"))
        return sparse.csr_matrix(sparse.csr_matrix(stacked)[order].multiply(self.is_left_))

    def as_pipeline(self) -> Any:
        """The same transform, made of scikit-learn's classes alone."""
        product = FunctionTransformer(safe_sparse_dot, kw_args={"b": self.matrix(), "dense_output": True})
        shift = FunctionTransformer(partial(np.add, -self.regression_.intercept_ * self.is_left_))
        return make_pipeline(self.encoder_, product, shift)
