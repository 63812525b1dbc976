"""Fit XGBoost with Cox's loss, and give it survival curves from Breslow's baseline."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from .baseline_curves import baseline_model
from .boosters import fit_xgboost
from .cox_coefficients import set_coefficients
from .rows import Rows


def fit_xgboost_cox(model: Any, rows: Rows, coded: int) -> Any:
    """A pipeline of the booster's logarithm of the relative hazard, and a Cox model that takes that as it is."""
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    if not rows.y["event"].any():
        raise ValueError("These training rows have no event.")
    # It marks censoring by a negative time, which a time of 0 cannot show. Only their order matters.
    signed = rankdata(rows.y["time"], method="dense") * np.where(rows.y["event"], 1, -1)
    model.set_params(objective="survival:cox", base_score=1.0)
    booster = fit_xgboost(model, replace(rows, y=signed), coded, early_stopping_rounds=None, validation_fraction=0)
    cox = CoxPHSurvivalAnalysis()
    set_coefficients(cox, np.ones(1, bool), np.ones(1))
    pipeline = make_pipeline(
        FunctionTransformer(partial(booster.predict, output_margin=True)),
        FunctionTransformer(np.expand_dims, kw_args={"axis": 1}),
        cox,
    )
    cox._baseline_model = baseline_model(pipeline.predict(rows.x), rows.y, None)
    return pipeline


def booster_in(pipeline: Any) -> Any:
    """The XGBRegressor within what `fit_xgboost_cox` gave."""
    return pipeline[0].func.func.__self__
