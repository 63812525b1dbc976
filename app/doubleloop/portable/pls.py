"""Partial least squares discriminant analysis (PLS-DA)."""

from typing import Any

import numpy as np
from sklearn.cross_decomposition import PLSRegression

from .rows import Rows


def fit_pls_da(model: Any, rows: Rows, **options: Any) -> Any:
    """The RidgeClassifier `model`, with the coefficients of a PLS regression on the classes as -1 and 1.

    Both predict the class with the highest linear score.
    """
    classes = np.unique(rows.y)
    width = rows.x.shape[1]
    scored_classes = classes[1:] if len(classes) == 2 else classes
    indicators = np.where(rows.y[:, None] == scored_classes, 1.0, -1.0)
    regression = PLSRegression(**options).fit(rows.x, indicators)
    model.fit(np.zeros((len(classes), width)), classes)
    model.coef_ = regression.coef_
    model.intercept_ = regression.predict(np.zeros((1, width)))[0]
    return model
