"""The built-in preprocessing steps, with scikit-learn 1.9's defaults."""

from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    RANDOM_STATE,
    Component,
    Parameter,
    Variant,
    interval,
    number,
    one_of,
    whole,
)


def _step(description: str, path: str, **parameters: Parameter) -> Component:
    variant = Variant(f"sklearn.{path}", parameters)
    return Component(description, variant, variant)


def _selector(description: str, name: str, **size: Parameter) -> Component:
    def variant(*scores: str) -> Variant:
        score = Parameter(scores[0], one_of(*scores), "How a column is scored against the target.")
        return Variant(f"sklearn.feature_selection:{name}", size | {"score_func": score})

    return Component(
        description,
        variant("f_classif", "mutual_info_classif", "chi2"),
        variant("f_regression", "mutual_info_regression"),
    )


STEPS: dict[str, Component] = {
    "standardize": _step(
        "Give each column mean 0 and standard deviation 1.",
        "preprocessing:StandardScaler",
        with_mean=Parameter(True, BOOLEAN, "Whether to subtract the mean."),
        with_std=Parameter(True, BOOLEAN, "Whether to divide by the standard deviation."),
    ),
    "min_max": _step(
        "Scale each column to a range.",
        "preprocessing:MinMaxScaler",
        feature_range=Parameter([0, 1], interval(number()), "The range."),
        clip=Parameter(False, BOOLEAN, "Whether test values are kept inside the range."),
    ),
    "robust_scale": _step(
        "Scale each column by its median and quartiles.",
        "preprocessing:RobustScaler",
        with_centering=Parameter(True, BOOLEAN, "Whether to subtract the median."),
        with_scaling=Parameter(True, BOOLEAN, "Whether to divide by the range of the quantiles."),
        quantile_range=Parameter([25.0, 75.0], interval(number(least=0, most=100)), "The quantiles, in per cent."),
    ),
    "normalize": _step(
        "Scale each row to length 1.",
        "preprocessing:Normalizer",
        norm=Parameter("l2", one_of("l1", "l2", "max"), "How length is measured."),
    ),
    "power_transform": _step(
        "Make each column closer to normal.",
        "preprocessing:PowerTransformer",
        method=Parameter("yeo-johnson", one_of("yeo-johnson", "box-cox"), "Box-Cox needs positive values."),
        standardize=Parameter(True, BOOLEAN, "Whether to standardise the result."),
    ),
    "variance_threshold": _step(
        "Drop columns that hardly vary.",
        "feature_selection:VarianceThreshold",
        threshold=Parameter(0.0, NOT_NEGATIVE, "A column is kept if its variance is above this.", "high"),
    ),
    "select_k_best": _selector(
        "Keep the k columns that tell most about the target.",
        "SelectKBest",
        k=Parameter(10, whole(1) | one_of("all"), "The number of columns kept.", "low"),
    ),
    "select_percentile": _selector(
        "Keep a share of the columns: those that tell most about the target.",
        "SelectPercentile",
        percentile=Parameter(10, number(above=0, most=100), "The share of the columns kept, in per cent.", "low"),
    ),
    "pca": _step(
        "Project on the principal components.",
        "decomposition:PCA",
        n_components=Parameter(
            None,
            whole(1) | number(above=0, below=1) | one_of("mle") | NULL,
            "The number of components, or the share of the variance that they explain.",
            "low",
        ),
        whiten=Parameter(False, BOOLEAN, "Whether each component gets variance 1."),
        svd_solver=Parameter(
            "auto", one_of("auto", "full", "covariance_eigh", "arpack", "randomized"), "How they are computed."
        ),
        random_state=RANDOM_STATE,
    ),
}
