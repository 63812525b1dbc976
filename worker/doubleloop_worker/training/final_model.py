"""Fit a recipe on all rows, as a model that works without this package: named columns in, class labels out."""

import re
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.preprocessing import OneHotEncoder

from doubleloop.protocol.pipelines import build_pipeline, mean_over_labels
from doubleloop.protocol.problem import Features, Problem
from doubleloop.spec.candidates import Recipe
from doubleloop_worker.training.wrappers import fit_wrapped


def fit_final(recipe: Recipe, problem: Problem, features: Features, seed: int) -> bytes:
    numeric, categorical = ([column.name for column in part] for part in (problem.numeric, problem.categorical))
    x = pd.DataFrame(features.matrix[:, : len(numeric)], columns=numeric)
    for name, levels, codes in zip(categorical, features.levels, features.matrix.T[len(numeric) :], strict=True):
        x[name] = pd.Series(np.array([*levels, np.nan], object)[np.nan_to_num(codes, nan=-1).astype(int)], dtype=object)
    # Always with an imputer, as new rows may have gaps where these had none.
    encoders = [("numeric", SimpleImputer(strategy="median"), numeric)]
    encoders.append(("categorical", OneHotEncoder(handle_unknown="warn", sparse_output=False), categorical))
    model = build_pipeline(recipe, problem, features, problem.y, seed)
    model.steps = [("columns", ColumnTransformer(encoders)), *(step for step in model.steps if step[0] != "columns")]

    labels = None
    if problem.task == "classification":
        # Whole numbers stay numbers, so that scikit-learn orders the classes as the service does.
        whole = all(re.fullmatch(r"-?\d{1,18}", label) for label in problem.classes)
        labels = np.array([int(label) for label in problem.classes] if whole else problem.classes)
        _name_classes(model[-1], recipe, labels.tolist())
    if recipe.calibration or recipe.threshold:
        model = fit_wrapped(model, recipe, problem, x, seed, labels)
    else:
        model.fit(x, problem.y if labels is None else labels[problem.y])
    _make_plain(model)
    return bytes(skops.io.dumps(model))


def _name_classes(estimator: Any, recipe: Recipe, labels: list[Any]) -> None:
    if isinstance(weights := getattr(estimator, "class_weight", None), dict):
        # Boosting looks its weights up by position.
        keys = sorted(range(len(labels)), key=labels.__getitem__)
        by_position = recipe.estimator.name == "gradient_boosting"
        estimator.class_weight = {keys.index(code) if by_position else labels[code]: w for code, w in weights.items()}
    if recipe.estimator.name == "dummy" and estimator.constant is not None:
        estimator.constant = labels[estimator.constant]


def _make_plain(thing: Any) -> None:
    """Swap this package's helpers for scikit-learn's own. They served in fitting, and play no part in predicting."""
    if isinstance(thing, CalibratedClassifierCV):
        thing.__class__, thing.cv = CalibratedClassifierCV, None
    if isinstance(thing, TunedThresholdClassifierCV):
        thing.cv, thing.scoring, thing._curve_scorer._score_func = None, "f1", f1_score
        thing._curve_scorer._metadata_request = None
    if getattr(getattr(thing, "score_func", None), "func", None) is mean_over_labels:
        thing.score_func = f_classif
    holds_models = isinstance(thing, BaseEstimator) or type(thing).__name__ == "_CalibratedClassifier"
    for part in thing if isinstance(thing, list | tuple) else vars(thing).values() if holds_models else ():
        _make_plain(part)
