"""The built-in preprocessing steps, with scikit-learn 1.9's defaults. To add one, list its `Learner` here."""

from doubleloop.learners.base import Learner
from doubleloop.learners.steps import elimination, imbalance, projection, scaling, selection, splines

STEPS: dict[str, Learner] = {
    "standardize": scaling.STANDARDIZE,
    "min_max": scaling.MIN_MAX,
    "robust_scale": scaling.ROBUST_SCALE,
    "normalize": scaling.NORMALIZE,
    "power_transform": scaling.POWER_TRANSFORM,
    "variance_threshold": selection.VARIANCE_THRESHOLD,
    "select_k_best": selection.SELECT_K_BEST,
    "select_percentile": selection.SELECT_PERCENTILE,
    "pca": projection.PCA,
    "rfe": elimination.RFE,
    "splines": splines.SPLINES,
    "smote": imbalance.SMOTE,
    "oversample": imbalance.OVERSAMPLE,
    "undersample": imbalance.UNDERSAMPLE,
}
