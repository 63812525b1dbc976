"""Partial least squares."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import MAX_ITER, TOL
from doubleloop.learners.parameters import BOOLEAN, Parameter, whole

_PLS = {
    "n_components": Parameter(2, whole(1), "The number of components.", "low"),
    "scale": Parameter(True, BOOLEAN, "Whether to standardise the columns and the target."),
    "max_iter": MAX_ITER.defaulting_to(500),
    "tol": TOL.defaulting_to(1e-6),
}
_GRID: dict[str, list[Any]] = {"n_components": [1, 2, 3, 5, 8]}

PLS = Learner(
    "Partial least squares: a regression on a few components that follow the target. For classes, PLS-DA.",
    Variant(
        "sklearn.linear_model:RidgeClassifier",
        _PLS,
        _GRID,
        fit_with="doubleloop.portable.pls:fit_pls_da",
        fit_parameters=tuple(_PLS),
        title="a partial least squares discriminant analysis",
        takes_weights=False,
    ),
    Variant("sklearn.cross_decomposition:PLSRegression", _PLS, _GRID),
    probabilities=False,
    at_most_rows=("n_components",),
    at_most_features=("n_components",),
    title="partial least squares",
    complexity=2,
)
