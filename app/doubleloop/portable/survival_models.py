"""Fit scikit-survival's linear models, and the baseline that ignores the features."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .baseline_curves import baseline_model
from .cox_coefficients import estimable_columns, fit_coefficients, set_coefficients
from .follow_up import hazards
from .hazards import log_baseline_hazard
from .pipeline import with_weights
from .rows import Array, Rows
from .strata import with_curves_by_stratum

# The name of the step that centres the columns for a linear model, where no step before it has.
CENTRE = "centre"


def fit_cox(
    model: Any, rows: Rows, l1_ratio: float, n_iter: int | None, tol: float | None, *, has_strata: bool = False
) -> Any:
    """The fitted CoxPHSurvivalAnalysis; or with a share of L1 in the penalty, a CoxnetSurvivalAnalysis.

    Where `n_iter` or `tol` is None, each solver keeps its own default. With `has_strata`, the last column numbers them.
    With strata, weights, late entry or kept columns, or with L1 on a wide table, a CoxPHSurvivalAnalysis only holds
    coefficients from here.
    """
    # With more columns than rows and a small penalty, Coxnet diverges or overflows.
    is_wide_net = bool(l1_ratio) and rows.x.shape[1] > len(rows.y)
    is_solved_here = is_wide_net or is_beyond_library(rows)
    if l1_ratio and not (has_strata or is_solved_here):
        from sksurv.linear_model import CoxnetSurvivalAnalysis

        net = CoxnetSurvivalAnalysis(alphas=[model.alpha], l1_ratio=l1_ratio, fit_baseline_model=True)
        net.set_params(**_given(max_iter=n_iter, tol=tol)).fit(rows.x, rows.y)
        net._baseline_models = (baseline_model(net.predict(rows.x), rows.y, None),)
        return net
    if l1_ratio:
        model.set_params(ties="breslow", n_iter=100_000, tol=1e-7)
    model.set_params(**_given(n_iter=n_iter, tol=tol))
    if has_strata:
        return _fit_within_strata(model, rows, l1_ratio)
    centring, x = centred(rows.x)
    if is_solved_here:
        fit_coefficients(model, replace(rows, x=x), l1_ratio)
    elif model.alpha:
        model.fit(x, rows.y)
    else:
        kept = estimable_columns(x)
        set_coefficients(model, kept, model.fit(x[:, kept], rows.y).coef_)
    risk = model.predict(x)
    model._baseline_model = baseline_model(risk, rows.y, rows.weights, model.ties, rows.entries)
    if model.ties == "efron":
        model.breslow_baseline_ = log_baseline_hazard(risk, rows.y, rows.weights, "breslow", rows.entries)
    return _after(centring, model)


def is_beyond_library(rows: Rows) -> bool:
    """Whether the rows have weights, late entry or kept columns, for which the coefficients are found here."""
    return rows.weights is not None or rows.entries is not None or rows.keep is not None


def _fit_within_strata(model: Any, rows: Rows, l1_ratio: float) -> Any:
    centring = ColumnTransformer([("features", StandardScaler(with_std=False), slice(0, rows.x.shape[1] - 1))])
    strata = rows.x[:, -1].astype(int)
    rows = replace(rows, x=centring.fit_transform(rows.x))
    fit_coefficients(model, rows, l1_ratio, strata)
    return with_curves_by_stratum(_after(centring, model), rows, strata)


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
