"""Fit XGBoost, LightGBM and CatBoost: on one thread, in silence, and with the last few columns as categories."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder

from .class_weights import with_class_weights
from .early_stopping import hold_back
from .rows import Rows


def fit_xgboost(model: Any, rows: Rows, coded: int, **options: Any) -> Any:
    """The fitted model, in a vote of one if it classifies."""
    names = LabelEncoder().fit(rows.y) if is_classifier(model) else None
    train, held = _divided(model, rows, names, **options)
    model.set_params(n_jobs=1, verbosity=0)
    if coded:
        model.set_params(enable_categorical=True, feature_types=["q"] * (rows.x.shape[1] - coded) + ["c"] * coded)
    judged: dict[str, Any] = {}
    if held:
        model.set_params(early_stopping_rounds=options["early_stopping_rounds"])
        weights = None if held.weights is None else [held.weights]
        judged = {"eval_set": [(held.x, held.y)], "sample_weight_eval_set": weights, "verbose": False}
    return _answering(model.fit(train.x, train.y, sample_weight=train.weights, **judged), names)


def fit_lightgbm(model: Any, rows: Rows, coded: int, **options: Any) -> Any:
    """The fitted model, in a vote of one if it stops early and the classes' codes have gaps."""
    import lightgbm

    names = None
    # It numbers the classes of the training rows afresh, but not those of the held-back rows.
    if is_classifier(model) and options["early_stopping_rounds"] and rows.y.max() >= len(np.unique(rows.y)):
        names = LabelEncoder().fit(rows.y)
    train, held = _divided(model, rows, names, **options)
    width = rows.x.shape[1]
    # Otherwise it times two ways to build histograms, and takes the quicker.
    model.set_params(n_jobs=1, verbosity=-1, force_col_wise=True, random_state=model.random_state % 2**31)
    if model.subsample < 1:
        model.set_params(subsample_freq=1)
    given: dict[str, Any] = {"categorical_feature": list(range(width - coded, width))} if coded else {}
    if held:
        given |= {"eval_X": held.x, "eval_y": held.y, "eval_sample_weight": [held.weights]}
        given["callbacks"] = [lightgbm.early_stopping(options["early_stopping_rounds"], verbose=False)]
    model.fit(train.x, train.y, sample_weight=train.weights, **given)
    if names is None:
        return model
    vote = _answering(model, names)
    vote.decision_function = make_pipeline(model).decision_function
    return vote


def fit_catboost(model: Any, rows: Rows, coded: int, **options: Any) -> Any:
    """A pipeline that ends in the fitted model, in a vote of one if it classifies."""
    from catboost import Pool

    names = LabelEncoder().fit(rows.y) if is_classifier(model) else None
    train, held = _divided(model, rows, names, **options)
    width = rows.x.shape[1]
    codes = list(range(width - coded, width))
    typed = FunctionTransformer()
    if coded:
        # It takes a category only as a Python integer, and none as missing.
        casts = (FunctionTransformer(np.asarray, kw_args={"dtype": dtype}) for dtype in ("int64", "object"))
        whole = make_pipeline(FunctionTransformer(np.nan_to_num, kw_args={"nan": -1}), *casts)
        typed = ColumnTransformer([("numbers", "passthrough", list(range(width - coded))), ("codes", whole, codes)])
    typed.fit(train.x)

    def pool(part: Rows) -> Any:
        return Pool(typed.transform(part.x), part.y, codes, weight=part.weights, thread_count=1)

    model.set_params(thread_count=1, logging_level="Silent", allow_writing_files=False)
    judged: dict[str, Any] = {}
    if held:
        judged = {"eval_set": pool(held), "early_stopping_rounds": options["early_stopping_rounds"]}
        # By default it keeps the rounds past its best where the held-back target is constant.
        judged["use_best_model"] = True
    return _answering(make_pipeline(typed, model.fit(pool(train), **judged)), names)


def _divided(
    model: Any,
    rows: Rows,
    names: Any,
    early_stopping_rounds: int | None,
    validation_fraction: float,
    class_weight: Any = None,
) -> tuple[Rows, Rows | None]:
    """The rows to train on and any to stop by, with the classes' weights in their own."""
    rows = with_class_weights(rows, class_weight)
    rows = replace(rows, y=names.transform(rows.y)) if names else rows
    if early_stopping_rounds is None:
        return rows, None
    return hold_back(rows, validation_fraction, model, model.get_params()["random_state"]) or (rows, None)


def _answering(model: Any, names: Any) -> Any:
    """The model in a vote of one, which answers with the classes of `names`; or as it is, if that is None.

    XGBoost takes only classes that are numbered without gaps, and CatBoost may answer in a column.
    """
    if names is None:
        return model
    vote = VotingClassifier([("booster", model)], voting="soft")
    vote.estimators_ = [model]
    vote.le_ = names
    vote.classes_ = names.classes_
    return vote
