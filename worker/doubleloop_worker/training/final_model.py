"""Fit a recipe on all rows, as a model that works without this package: named columns in, class labels out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from doubleloop.data.table import Coded
from doubleloop.learners.encoding import build_imputer, category_encoder, stratum_encoder, without_confounds
from doubleloop.learners.pipelines import build_pipeline
from doubleloop.learners.recipes import Recipe
from doubleloop.learners.terms import Terms
from doubleloop.portable.columns import ConfoundRemover
from doubleloop.portable.pipeline import ENCODER, TrainingPipeline
from doubleloop.tasks.problem import Features, Problem
from doubleloop_worker.training.class_names import name_classes
from doubleloop_worker.training.raw_columns import category_reader, filling_unused, number_reader
from doubleloop_worker.training.tracing import equation, needed_columns, pipeline_in
from doubleloop_worker.training.wrappers import fit_wrapped


def fit_final(
    recipe: Recipe, problem: Problem, features: Features, seed: int, missing_codes: dict[str, list[str]]
) -> tuple[bytes, Terms]:
    """Fit the recipe on all rows. Returns the model as a skops file, and its terms in the columns that it needs."""
    model, terms = standalone_model(recipe, problem, features, seed, missing_codes)
    return bytes(skops.io.dumps(model)), terms


def standalone_model(
    recipe: Recipe, problem: Problem, features: Features, seed: int, missing_codes: dict[str, list[str]]
) -> tuple[Any, Terms]:
    """The recipe as fitted on all rows, in scikit-learn's own classes, and its terms."""
    numeric = [column.name for column in problem.numeric]
    categorical = [column.name for column in problem.categorical]
    x = pd.DataFrame(features.matrix[:, : len(numeric)], columns=numeric)
    categories = {}
    for name, levels, values in zip(categorical, features.levels, features.matrix.T[len(numeric) :], strict=True):
        codes = np.nan_to_num(values, nan=-1).astype(int)
        x[name] = pd.Series(np.array([*levels, np.nan], object)[codes], dtype=object)
        categories[name] = Coded(codes, levels).take(np.arange(len(codes)))
    numeric, categorical = ([name for name in names if name != problem.stratum] for names in (numeric, categorical))

    def build(rows: Problem) -> Any:
        # New rows may have gaps where these had none.
        fills = features.needs_imputing or recipe.impute.strategy in ("mean", "none")
        imputer = build_imputer(recipe, seed) if fills else SimpleImputer(strategy="median")
        encoders = [
            ("numeric", _after_reading("read_numbers", imputer or FunctionTransformer()), numeric),
            ("categorical", _after_reading("read_categories", category_encoder(recipe, "warn")), categorical),
        ]
        pipeline = build_pipeline(recipe, rows, features, rows.y, seed, weights=rows.weights)
        encoder = without_confounds(ColumnTransformer(encoders), features)
        later_steps = [(name, step) for name, step in pipeline.steps if name != ENCODER]
        if problem.stratum:
            numbering = _after_reading("read_stratum", stratum_encoder())
            pipeline.strata = ColumnTransformer([("stratum", numbering, [problem.stratum])])
        return pipeline.set_params(steps=[(ENCODER, encoder), *later_steps])

    model = fit_wrapped(build, recipe.for_classes, problem, x, seed)
    models = [model]
    if recipe.for_probabilities:
        models.append(fit_wrapped(build, recipe.for_probabilities, problem, x, seed))
    pipelines = [pipeline_in(fitted) for fitted in models]
    needed, terms = _needed_columns_and_terms(pipelines, recipe, problem, features, x)

    for pipeline in pipelines:
        if isinstance(pipeline[0], ConfoundRemover):
            pipeline.steps[0] = ENCODER, pipeline[0].as_pipeline()
    for fitted in models:
        _forget_training(fitted)
    if problem.row_classes is not None:
        name_classes(model, recipe, problem.classes, x)

    readers = {}
    if numeric:
        readers["read_numbers"] = number_reader([missing_codes[name] for name in numeric])
    if categorical:
        unused = {index for index, name in enumerate(categorical) if x.columns.get_loc(name) not in needed}
        of_columns = [categories[name] for name in categorical]
        readers["read_categories"] = category_reader(of_columns, [missing_codes[name] for name in categorical], unused)
    if problem.stratum:
        readers["read_stratum"] = _column_reader(categories.get(problem.stratum), missing_codes[problem.stratum])
    for part in _parts(models):
        if _is_ours(getattr(part, "score_func", None)):
            part.score_func = f_classif
        if isinstance(part, Pipeline) and part.steps[0][0] in readers:
            part[0].func = readers[part.steps[0][0]].transform
    if len(needed) < x.shape[1]:
        for pipeline in pipelines:
            pipeline.steps.insert(0, ("needed", filling_unused(list(x.columns), sorted(needed))))
    if recipe.for_probabilities:
        # No class of scikit-learn takes its classes from one model and its probabilities from another.
        model.predict_proba = models[1].predict_proba
    return model, terms


def _needed_columns_and_terms(
    pipelines: list[Any], recipe: Recipe, problem: Problem, features: Features, x: pd.DataFrame
) -> tuple[set[int], Terms]:
    """The columns that any of the pipelines needs, and the first pipeline's terms in those columns."""
    needed: set[int] = set()
    for pipeline in pipelines:
        needed |= needed_columns(pipeline, recipe, problem, features)
    terms = equation(pipelines[0], recipe, problem, features, x)
    needed &= set(terms.columns.tolist())
    if not needed:
        # A frame without columns would not say how many rows it has.
        needed = set(terms.columns[:1].tolist())
    needed.update([] if features.stratum is None else [features.stratum])
    return needed, terms.take(np.flatnonzero(np.isin(terms.columns, list(needed))))


def _column_reader(categories: Coded | None, missing_codes: list[str]) -> Any:
    """What reads one column: of these categories, or else of numbers."""
    return (
        number_reader([missing_codes]) if categories is None else category_reader([categories], [missing_codes], set())
    )


def _after_reading(name: str, encoder: Any) -> Any:
    """The encoder, behind a placeholder for the step that reads a user's raw columns.

    The training rows are read already, and may be many, so the real reader is put in after the fit.
    """
    return Pipeline([(name, FunctionTransformer(np.asarray, feature_names_out="one-to-one")), ("encode", encoder)])


def _parts(model: Any) -> Iterator[Any]:
    """A model or a list of models, and everything within it at any depth."""
    yield model
    if isinstance(model, list | tuple):
        for part in model:
            yield from _parts(part)
    elif isinstance(model, BaseEstimator) or type(model).__name__ == "_CalibratedClassifier":
        for part in vars(model).values():
            yield from _parts(part)


def _forget_training(model: Any) -> None:
    """Swap the wrappers' and the pipeline's classes for scikit-learn's own. The difference lies in fitting alone."""
    if isinstance(model, TrainingPipeline):
        del model.fit_with, model.strata, model.keep
        model.__class__ = Pipeline
    if isinstance(model, CalibratedClassifierCV):
        fitted = model.calibrated_classifiers_[0].estimator
        _forget_training(fitted)
        model.__class__ = CalibratedClassifierCV
        model.cv = None
        model.estimator = clone(fitted)
        vars(model).pop("_metadata_request", None)
    if isinstance(model, FixedThresholdClassifier):
        _forget_training(model.estimator_)
    if isinstance(model, TunedThresholdClassifierCV):
        _forget_training(model.estimator_)
        model.cv = None
        model.scoring = "f1"
        model.estimator = clone(model.estimator_)
        model._curve_scorer._score_func = f1_score
        model._curve_scorer._metadata_request = None


def _is_ours(function: Any) -> bool:
    return str(getattr(getattr(function, "func", function), "__module__", "")).startswith("doubleloop.")
