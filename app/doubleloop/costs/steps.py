"""The costs of what comes before an estimator, and the shapes that it leaves."""

import math
from dataclasses import replace

from doubleloop.costs.formula import Amounts, Formula, count_of
from doubleloop.costs.shape import MANY_VALUES, Shape
from doubleloop.learners.recipes import Recipe
from doubleloop.spec.base import Params

# How a resampler changes the rows depends on the classes' shares, which a shape does not hold.
_OVERSAMPLED = 1.5
_UNDERSAMPLED = 0.6


def encoding_params(recipe: Recipe) -> Params:
    """What the encoding of a recipe depends on, as the parameters of a step."""
    return {"impute": recipe.impute.strategy, "keeps_categories": recipe.keeps_categories}


def _encoded(shape: Shape, params: Params) -> Shape:
    return shape if params["keeps_categories"] else shape.one_hot()


def _encoding(shape: Shape, params: Params) -> Amounts:
    amounts: Amounts = {}
    if shape.categorical:
        amounts |= {"encoder": 1, "coded": shape.categorical, "encoded": _encoded(shape, params).values}
    numbers = shape.rows * shape.numeric
    if shape.has_gaps and params["impute"] == "knn":
        amounts |= {"imputer": 1, "pairs": shape.rows**2, "products": numbers * shape.rows}
    elif shape.has_gaps and params["impute"] == "iterative":
        amounts |= {"regressions": shape.numeric, "regressed": numbers * shape.numeric**2}
    elif shape.has_gaps and params["impute"] != "none":
        amounts |= {"imputer": 1, "filled": numbers}
    return amounts


def _by_column(shape: Shape, params: Params) -> Amounts:
    return {"columns": shape.columns}


def _scoring(shape: Shape, params: Params) -> Amounts:
    if params["score_func"].startswith("mutual_info"):
        return {"searches": shape.columns, "searched": shape.values}
    return {}


def _keeping(shape: Shape, columns: float) -> Shape:
    return replace(shape, numeric=max(columns, 1), categorical=0, levels=0)


def _after_pca(shape: Shape, params: Params) -> Shape:
    most = min(shape.rows, shape.columns)
    return replace(_keeping(shape, count_of(params["n_components"], most, most)), distinct=MANY_VALUES)


def _projection(shape: Shape, params: Params) -> Amounts:
    kept = _after_pca(shape, params).columns
    return {"factorised": shape.values * min(shape.rows, shape.columns), "projected": shape.values * kept}


def _after_elimination(shape: Shape, params: Params) -> Shape:
    return _keeping(shape, count_of(params["n_features_to_select"], shape.columns, shape.columns / 2))


def _elimination(shape: Shape, params: Params) -> Amounts:
    kept = _after_elimination(shape, params).columns
    fits = 1 + (shape.columns - kept) / count_of(params["step"], shape.columns, 1)
    columns = (shape.columns + kept) / 2
    if params["estimator"] == "random_forest":
        return {"forests": fits, "scanned": fits * shape.rows * math.log2(shape.rows + 1) * math.sqrt(columns)}
    return {"fits": fits, "passes": fits * shape.rows * columns * shape.outputs}


def _with_rows(share: float) -> Formula:
    return Formula(leaves=lambda shape, params: shape.divided(share * shape.rows, shape.test_rows))


def _after_splines(shape: Shape, params: Params) -> Shape:
    return _keeping(shape, shape.columns * (params["n_knots"] + params["degree"] - 1))


ENCODING = Formula(each=_encoding, leaves=_encoded)
ONE_PASS = Formula()
BY_COLUMN = Formula(each=_by_column)
K_BEST = Formula(
    _scoring, leaves=lambda shape, params: _keeping(shape, count_of(params["k"], shape.columns, shape.columns))
)
PERCENTILE = Formula(_scoring, leaves=lambda shape, params: _keeping(shape, shape.columns * params["percentile"] / 100))
PCA = Formula(each=_projection, leaves=_after_pca)
ELIMINATION = Formula(_elimination, leaves=_after_elimination, cheaper="a larger step in rfe, such as 0.1")
SPLINES = Formula(each=_by_column, leaves=_after_splines)
SMOTE = replace(_with_rows(_OVERSAMPLED), each=lambda shape, _: {"pairs": shape.rows**2})
OVERSAMPLE = _with_rows(_OVERSAMPLED)
UNDERSAMPLE = _with_rows(_UNDERSAMPLED)
