"""From the matrix of features to what the steps take: gaps filled, categories encoded, and confounds removed."""

from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from doubleloop.learners.recipes import Recipe
from doubleloop.portable.columns import ConfoundRemover
from doubleloop.tasks.problem import Features


def build_encoder(recipe: Recipe, features: Features, seed: int) -> Any | None:
    """The transformer that comes before a recipe's steps, or None if none is needed."""
    encoder = build_imputer(recipe, seed) if features.needs_imputing else None
    if features.numeric < features.matrix.shape[1] or features.stratum is not None:
        places = features.encoded_columns
        numeric, categorical = np.split(places, [np.count_nonzero(places < features.numeric)])
        parts = [("numeric", encoder or "passthrough", numeric), ("categorical", category_encoder(recipe), categorical)]
        encoder = ColumnTransformer(parts)
    return without_confounds(encoder, features)


def build_imputer(recipe: Recipe, seed: int) -> Any | None:
    """What fills in the numeric columns, or None where the gaps are left."""
    strategy = recipe.impute.strategy
    indicator = recipe.impute.indicator
    if strategy == "knn":
        return KNNImputer(add_indicator=indicator)
    if strategy == "iterative":
        return IterativeImputer(add_indicator=indicator, random_state=seed)
    return None if strategy == "none" else SimpleImputer(strategy=strategy, add_indicator=indicator)


def category_encoder(recipe: Recipe, if_unknown: str = "ignore") -> Any:
    """Codes for an estimator that takes them. Otherwise a 0/1 column for each level, where missing is one too."""
    if recipe.keeps_categories:
        return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    return OneHotEncoder(handle_unknown=if_unknown, sparse_output=False)


def stratum_encoder() -> Any:
    """Numbers the strata of the training rows, and gives -1 for any other."""
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


def without_confounds(encoder: Any | None, features: Features) -> Any | None:
    """The encoder, followed by the removal of the features' confounds if they have any."""
    return ConfoundRemover(encoder, features.confounds) if features.confounds else encoder
