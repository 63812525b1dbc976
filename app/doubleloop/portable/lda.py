"""Linear discriminant analysis."""

import warnings
from typing import Any

import numpy as np

from .rows import Array, Rows


def fit_lda(model: Any, rows: Rows) -> Any:
    """The fitted model. It warns if it cannot use what parts the classes best."""
    model.fit(rows.x, rows.y)
    # With more columns than rows, some combination parts any classes, and that means nothing.
    is_long = len(rows.y) - len(model.classes_) > rows.x.shape[1]
    if is_long and not model.shrinkage and _parts_exactly(rows.x, rows.y, model.means_):
        warnings.warn(
            "Some columns vary between the classes but not within them, and LDA without shrinkage ignores that. "
            'Give it "grid": "default", which shrinks.',
            stacklevel=1,
        )
    return model


def _parts_exactly(x: Array, y: Array, means: Array) -> bool:
    """Whether some combination of the columns is constant within each class, and not overall."""
    scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    overall = (x - x.mean(axis=0)) / scale
    within = (x - means[np.unique(y, return_inverse=True)[1]]) / scale
    ranks = [
        np.linalg.matrix_rank(centred.T @ centred / len(x), tol=1e-8, hermitian=True) for centred in (overall, within)
    ]
    return bool(ranks[0] > ranks[1])
