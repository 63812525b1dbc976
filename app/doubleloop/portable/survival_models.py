"""Fit scikit-survival's linear models, and the baseline that ignores the features."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .follow_up import hazards
from .hazards import baseline_model, log_baseline_hazard
from .pipeline import with_weights
from .rows import Array, Rows

# The name of the step that centres the columns for a linear model, where no step before it has.
CENTRE = "centre"


def fit_cox(model: Any, rows: Rows, l1_ratio: float, n_iter: int | None, tol: float | None) -> Any:
    """The fitted CoxPHSurvivalAnalysis; or with a share of L1 in the penalty, a CoxnetSurvivalAnalysis.

    Where `n_iter` or `tol` is None, each solver keeps its own default.
    """
    if l1_ratio:
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        net = CoxnetSurvivalAnalysis(alphas=[model.alpha], l1_ratio=l1_ratio, fit_baseline_model=True)
        net.set_params(**_given(max_iter=n_iter, tol=tol)).fit(rows.x, rows.y)
        net._baseline_models = (baseline_model(net.predict(rows.x), rows.y, None),)
        return net
    centring, x = centred(rows.x)
    model.set_params(**_given(n_iter=n_iter, tol=tol))
    if model.alpha:
        model.fit(x, rows.y)
    else:
        _fit_without_penalty(model, x, rows.y)
    risk = model.predict(x)
    model._baseline_model = baseline_model(risk, rows.y, None, model.ties)
    if model.ties == "efron":
        model.breslow_baseline_ = log_baseline_hazard(risk, rows.y, None)
    return _after(centring, model)


def fit_svm(model: Any, rows: Rows) -> Any:
    """The fitted FastSurvivalSVM. It uses only the order of the times, and refuses a time of 0, so it gets ranks."""
    centring, x = centred(rows.x)
    y = rows.y.copy()
    y["time"] = rankdata(y["time"], method="dense")
    return _after(centring, model.fit(x, y))


def fit_kaplan_meier(tree: Any, rows: Rows) -> Any:
    """A SurvivalTree that never splits, and so gives every row the Kaplan-Meier curve of all."""
    with_weights(tree.set_params(min_samples_split=len(rows.y) + 1), rows)
    if rows.entries is not None:
        # Its one leaf holds the cumulative hazard and the survival at each distinct time.
        _, _, hazard, _ = hazards(np.column_stack([rows.y["event"], rows.y["time"], rows.entries]), rows.weights)
        tree.tree_.value[0] = np.column_stack([np.cumsum(hazard), np.cumprod(1 - hazard)])
    return tree


def _given(**options: float | None) -> dict[str, float]:
    return {name: value for name, value in options.items() if value is not None}


def centred(x: Array) -> tuple[Any | None, Array]:
    """What centres the columns, or None if they are centred; and the centred columns.

    Otherwise a column far from 0 overflows the solver, and gives each fit's risks another level.
    """
    if (np.abs(x.mean(axis=0)) <= 1e-9 * (1 + x.std(axis=0))).all():
        return None, x
    centring = StandardScaler(with_std=False)
    return centring, centring.fit_transform(x)


def _after(centring: Any | None, model: Any) -> Any:
    return model if centring is None else Pipeline([(CENTRE, centring), ("model", model)])


def _fit_without_penalty(model: Any, x: Array, y: Array) -> None:
    """Fit a plain Cox model. As in R, a column that the others determine gets no coefficient."""
    width = x.shape[1]
    if width >= len(y):
        raise ValueError(f"A plain Cox model cannot fit {width} columns to {len(y)} rows. Give it an alpha.")
    left = np.abs(np.diag(np.linalg.qr(x[:, ::-1], mode="r")))[::-1]
    kept = (left > 1e-7 * np.linalg.norm(x, axis=0)) & (np.ptp(x, axis=0) > 0)
    coefficients = np.zeros(width)
    coefficients[kept] = model.fit(x[:, kept], y).coef_
    model.coef_ = coefficients
    model.n_features_in_ = width
