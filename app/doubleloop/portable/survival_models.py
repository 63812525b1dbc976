"""Fit scikit-survival's models."""

from typing import Any

import numpy as np

from .pipeline import with_weights
from .rows import Rows


def fit_cox(model: Any, rows: Rows, l1_ratio: float) -> Any:
    """The fitted CoxPHSurvivalAnalysis; or with a share of L1 in the penalty, a CoxnetSurvivalAnalysis."""
    if l1_ratio:
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        net = CoxnetSurvivalAnalysis(alphas=[model.alpha], l1_ratio=l1_ratio, fit_baseline_model=True)
        return net.fit(rows.x, rows.y)
    if model.alpha:
        return model.fit(rows.x, rows.y)
    if (width := rows.x.shape[1]) >= len(rows.y):
        raise ValueError(f"A plain Cox model cannot fit {width} columns to {len(rows.y)} rows. Give it an alpha.")
    # As in R, a column that the others determine, such as one level of each category, gets no coefficient.
    centred = rows.x - rows.x.mean(axis=0)
    left = np.abs(np.diag(np.linalg.qr(centred[:, ::-1], mode="r")))[::-1]
    kept, coefficients = (left > 1e-7 * np.linalg.norm(centred, axis=0)) & (np.ptp(rows.x, axis=0) > 0), np.zeros(width)
    coefficients[kept] = model.fit(rows.x[:, kept], rows.y).coef_
    model.coef_, model.n_features_in_ = coefficients, width
    return model


def fit_kaplan_meier(tree: Any, rows: Rows) -> Any:
    """A SurvivalTree that never splits, and so gives every row the Kaplan-Meier curve of all."""
    return with_weights(tree.set_params(min_samples_split=len(rows.y) + 1), rows)
