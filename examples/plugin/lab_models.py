"""A lab's own step and estimator. Install this folder beside doubleloop, on the API and on every worker."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin

from doubleloop.plugins import Learner, Parameter, Variant, number


class Winsorize(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Clip each column to quantiles of the training rows."""

    def __init__(self, tail: float = 0.05) -> None:
        self.tail = tail

    def fit(self, X: NDArray[Any], y: object = None) -> Self:
        """Find each column's lower and upper quantile."""
        self.low_, self.high_ = np.quantile(X, [self.tail, 1 - self.tail], axis=0)
        return self

    def transform(self, X: NDArray[Any]) -> Any:
        """The rows, with each value clipped to its column's quantiles."""
        return np.clip(X, self.low_, self.high_)


class NearestMedian(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that predicts the class whose median row is nearest."""

    def __init__(self, power: float = 1.0) -> None:
        self.power = power

    def fit(self, X: NDArray[Any], y: NDArray[Any]) -> Self:
        """Find each class's median in every column."""
        self.classes_ = np.unique(y)
        self.medians_ = np.array([np.median(X[y == label], axis=0) for label in self.classes_])
        return self

    def predict(self, X: NDArray[Any]) -> Any:
        """For each row, the class with the least sum of differences, each raised to `power`."""
        return self.classes_[(np.abs(X[:, None] - self.medians_) ** self.power).sum(axis=2).argmin(axis=1)]


# An entry point may name a bare class, like Winsorize. A Learner adds checks at submission and a default grid.
NEAREST_MEDIAN = Learner(
    "The class whose median is nearest.",
    classification=Variant(
        "lab_models:NearestMedian",
        {"power": Parameter(1.0, number(above=0), "The power to which each difference is raised.")},
        grid={"power": [0.5, 1, 2]},
        exempt={"category": "A median misses any level that under half of a class has."},
    ),
    preprocess=("standardize",),
    probabilities=False,
)
