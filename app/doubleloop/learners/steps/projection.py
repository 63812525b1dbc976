"""Steps that combine the columns into fewer."""

from dataclasses import replace
from typing import Any

import numpy as np

from doubleloop.arrays import Floats
from doubleloop.learners.parameters import BOOLEAN, NULL, RANDOM_STATE, Parameter, number, one_of, whole
from doubleloop.learners.steps.common import transformer

_PCA = transformer(
    "Project on the principal components.",
    "decomposition:PCA",
    n_components=Parameter(
        None,
        whole(1) | number(above=0, below=1) | one_of("mle") | NULL,
        "The number of components, or the share of the variance that they explain.",
        "low",
    ),
    whiten=Parameter(False, BOOLEAN, "Whether each component gets variance 1."),
    svd_solver=Parameter(
        "auto", one_of("auto", "full", "covariance_eigh", "arpack", "randomized"), "How they are computed."
    ),
    random_state=RANDOM_STATE,
)


def _unprojected(step: Any, weights: Floats) -> Floats:
    return np.asarray(weights / (np.sqrt(step.explained_variance_) if step.whiten else 1) @ step.components_)


PCA = replace(_PCA, at_most_rows=("n_components",), at_most_features=("n_components",), weights_before=_unprojected)
