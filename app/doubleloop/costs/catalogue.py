"""The formula of each built-in learner. To add one, list it here and run `benchmarks/rates.py` for it."""

from doubleloop.costs import distances, linear, steps, survival, trees
from doubleloop.costs.formula import Formula

# What fills gaps and encodes categories is costed as a step of this name.
ENCODING = "encoding"

_FORMULAS: dict[str, Formula] = {
    "svm": distances.SVM,
    "linear_svm": linear.LINEAR_SVM,
    "random_forest": trees.FOREST,
    "extra_trees": trees.FOREST,
    "gradient_boosting": trees.HISTOGRAM_BOOSTING,
    "decision_tree": trees.TREE,
    "logistic_regression": linear.LOGISTIC,
    "ridge": linear.LEAST_SQUARES,
    "elastic_net": linear.ELASTIC_NET,
    "linear_regression": linear.LEAST_SQUARES,
    "knn": distances.NEIGHBOURS,
    "naive_bayes": linear.ONE_PASS,
    "lda": linear.DISCRIMINANT,
    "mlp": linear.NETWORK,
    "dummy": linear.ONE_PASS,
    "xgboost": trees.XGBOOST,
    "lightgbm": trees.LIGHTGBM,
    "catboost": trees.CATBOOST,
    "pls": linear.PLS,
    "cox": survival.COX,
    ENCODING: steps.ENCODING,
    "standardize": steps.ONE_PASS,
    "min_max": steps.ONE_PASS,
    "robust_scale": steps.BY_COLUMN,
    "normalize": steps.ONE_PASS,
    "power_transform": steps.BY_COLUMN,
    "variance_threshold": steps.ONE_PASS,
    "select_k_best": steps.K_BEST,
    "select_percentile": steps.PERCENTILE,
    "pca": steps.PCA,
    "rfe": steps.ELIMINATION,
    "splines": steps.SPLINES,
    "smote": steps.SMOTE,
    "oversample": steps.OVERSAMPLE,
    "undersample": steps.UNDERSAMPLE,
}
# By learner and variant, where a variant is another algorithm.
_OF_VARIANTS: dict[tuple[str, str], Formula] = {
    ("random_forest", "survival"): survival.FOREST,
    ("gradient_boosting", "survival"): survival.BOOSTING,
    ("linear_svm", "survival"): survival.SVM,
    ("xgboost", "survival"): survival.XGBOOST,
    ("dummy", "survival"): survival.DUMMY,
}


def formula_of(learner: str, variant: str) -> Formula | None:
    """The formula of the built-in estimator or step of this name, or None if it has none."""
    return _OF_VARIANTS.get((learner, variant)) or _FORMULAS.get(learner)
