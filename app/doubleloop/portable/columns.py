"""Transformers that tell quantities from categories, and what an encoder makes of each column."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, SplineTransformer
from sklearn.utils.extmath import safe_sparse_dot

from .rows import Array, Rows


def sources(encoder: Any, width: int) -> list[tuple[int, Any]]:
    """For each column that a fitted encoder makes of so many: which it comes from, and its category or else None.

    The category of a column that marks missing values is NaN. A column that the encoder drops is not counted.
    """
    encoder = encoder[-1] if isinstance(encoder, Pipeline) else encoder
    if hasattr(encoder, "add_indicator"):
        # An imputer drops the columns that had no value.
        names = (name.rpartition("x") for name in encoder.get_feature_names_out())
        return [(int(number), math.nan if prefix else None) for prefix, _, number in names]
    if isinstance(encoder, OneHotEncoder):
        return [
            (column, category)
            for column, categories in enumerate(encoder.categories_)
            for category in categories.tolist()
        ]
    if not isinstance(encoder, ColumnTransformer):
        return [(column, None) for column in range(width)]
    by_output = []
    first = 0
    for _, part, columns in encoder.transformers_:
        if len(columns) and part != "drop":
            by_output += [(first + column, category) for column, category in sources(part, len(columns))]
        first += len(columns)
    return by_output


def categories_of(encoder: Any, width: int) -> Array:
    """`Rows.categories` for what a fitted encoder gives. With confounds removed, every column is a quantity."""
    if isinstance(encoder, ConfoundRemover):
        return np.full(len(encoder.is_left_), -1)
    return np.array([-1 if category is None else column for column, category in sources(encoder, width)], int)


def kept_among(term_sources: Sequence[tuple[int, Any]], keep: Array) -> Array:
    """`Rows.keep` for what an encoder gives, from that for what it takes."""
    return keep[[column for column, _ in term_sources]]


class NumericSplines(SplineTransformer):  # type: ignore[misc]
    """B-splines of the quantities, followed by the categories' columns as they are."""

    def fitted_to(self, rows: Rows) -> tuple[Any, Rows]:
        """The fitted transformer, and the rows that it gives."""
        categories = np.full(rows.x.shape[1], -1) if rows.categories is None else rows.categories
        parts = [("splines", SplineTransformer(**self.get_params()), np.flatnonzero(categories < 0))]
        transformer = ColumnTransformer(parts, remainder="passthrough")
        x = transformer.fit_transform(rows.x)
        is_quantity = categories < 0
        splines = x.shape[1] - np.count_nonzero(~is_quantity)
        keep = rows.keep
        if keep is not None:
            keep = np.append(np.repeat(keep[is_quantity], splines // max(is_quantity.sum(), 1)), keep[~is_quantity])
        categories = np.append(np.full(splines, -1), categories[~is_quantity])
        return transformer, replace(rows, x=x, categories=categories, keep=keep)


class ConfoundRemover(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Encodes all columns, and gives what least squares on the confounds leaves of the others."""

    def __init__(self, encoder: Any | None, confounds: Sequence[int]) -> None:
        self.encoder = encoder
        self.confounds = confounds

    def fit(self, X: Any, y: object = None) -> Self:
        """Learn the encoding and the regressions from these rows. The targets play no part."""
        self.encoder_ = FunctionTransformer() if self.encoder is None else clone(self.encoder)
        encoded = self.encoder_.fit_transform(X)
        self.is_confound_ = np.isin([column for column, _ in sources(self.encoder_, X.shape[1])], self.confounds)
        confounds = encoded[:, self.is_confound_]
        others = encoded[:, ~self.is_confound_]
        self.regression_ = LinearRegression().fit(confounds, others)
        # What is left of a column that the confounds explain wholly is rounding, which scaling would magnify.
        self.is_left_ = (others - self.regression_.predict(confounds)).std(axis=0) > 1e-9 * others.std(axis=0)
        return self

    def transform(self, X: Any) -> Array:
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
        """The fitted remover as a pipeline of scikit-learn's classes alone."""
        product = FunctionTransformer(safe_sparse_dot, kw_args={"b": self.matrix(), "dense_output": True})
        shift = FunctionTransformer(partial(np.add, -self.regression_.intercept_ * self.is_left_))
        return make_pipeline(self.encoder_, product, shift)
