"""What a paper calls each estimator, step and parameter. A plug-in's keep their own names."""

import re
from collections.abc import Sequence

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Part, Recipe, changed_params, variant_for
from doubleloop.learners.spec import Threshold
from doubleloop.methods.keeping import is_unpenalised, keeps_all
from doubleloop.methods.spec import Method
from doubleloop.rendering.typeset import in_words
from doubleloop.spec.base import Params
from doubleloop.tasks.base import Task
from doubleloop.tasks.metrics.titles import metric_title

# By estimator: its kind, unless its variant for the task has a title; and its references.
_KINDS: dict[str, tuple[str, tuple[str, ...]]] = {
    "svm": ("a support vector machine", ("svm",)),
    "linear_svm": ("a linear support vector machine", ("svm",)),
    "random_forest": ("a random forest", ("forest",)),
    "extra_trees": ("a forest of extremely randomised trees", ("extra trees",)),
    "gradient_boosting": ("a gradient boosting model", ("boosting",)),
    "decision_tree": ("a decision tree", ()),
    "logistic_regression": ("a penalised logistic regression", ()),
    "ridge": ("a ridge regression", ()),
    "elastic_net": ("a linear regression with an elastic net penalty", ("elastic net",)),
    "linear_regression": ("a linear regression", ()),
    "knn": ("a nearest neighbours model", ()),
    "naive_bayes": ("a naive Bayes model", ()),
    "lda": ("a linear discriminant analysis", ()),
    "mlp": ("a neural network", ()),
    "dummy": ("a baseline that ignores the predictors", ()),
    "xgboost": ("an XGBoost model", ("xgboost",)),
    "lightgbm": ("a LightGBM model", ("lightgbm",)),
    "catboost": ("a CatBoost model", ("catboost",)),
    "pls": ("a partial least squares regression", ()),
    "cox": ("a Cox model", ("cox",)),
    "external": ("a model that was trained elsewhere", ()),
    "best_of": ("a choice among the methods within each training set", ()),
    "ensemble": ("a weighted mean of the methods' predictions", ("super learner",)),
}
# What was done, to follow "The predictors were".
_STEPS = {
    "standardize": "standardised",
    "min_max": "scaled to a fixed range",
    "robust_scale": "scaled by their median and spread",
    "normalize": "scaled to a common length in each row",
    "power_transform": "given a power transformation",
    "variance_threshold": "filtered by their variance",
    "select_k_best": "filtered by their univariable association with the outcome",
    "select_percentile": "filtered by their univariable association with the outcome",
    "pca": "reduced to principal components",
    "rfe": "thinned by recursive elimination",
    "splines": "expanded into splines",
    "smote": "supplemented with synthetic rows (SMOTE) to offset the imbalance of the classes",
    "oversample": "oversampled to offset the imbalance of the classes",
    "undersample": "undersampled to offset the imbalance of the classes",
}
# By name, or by estimator and name.
_PARAMETERS = {
    "C": "inverse penalty strength",
    "alpha": "penalty strength",
    "l1_ratio": "lasso share of the penalty",
    "gamma": "kernel coefficient",
    "xgboost.gamma": "least gain of a cut",
    "n_estimators": "number of trees",
    "iterations": "number of trees",
    "gradient_boosting.max_iter": "number of boosting rounds",
    "max_iter": "greatest number of iterations",
    "max_depth": "greatest depth",
    "max_features": "predictors tried at a cut",
    "max_leaf_nodes": "greatest number of leaves",
    "num_leaves": "greatest number of leaves",
    "max_bins": "number of bins",
    "min_samples_leaf": "smallest leaf size",
    "min_child_samples": "smallest leaf size",
    "min_child_weight": "smallest leaf weight",
    "min_samples_split": "smallest size to cut",
    "ccp_alpha": "pruning strength",
    "n_neighbors": "number of neighbours",
    "hidden_layer_sizes": "sizes of the hidden layers",
    "n_components": "number of components",
    "n_knots": "number of knots",
    "k": "number of predictors kept",
    "n_features_to_select": "number of predictors kept",
    "percentile": "percentage of predictors kept",
    "tol": "tolerance",
}
_VALUES = {
    "sqrt": "the square root of their number",
    "rbf": "radial",
    "scale": "set from the predictors' variance",
    "inverse_positive": "inverse to the share of positives",
}
# These decide what a model is, so they are stated even at their defaults.
_ALWAYS_STATED = ("C", "alpha", "l1_ratio", "kernel", "n_estimators", "n_neighbors", "k", "percentile")


def kind_of(method: Method, task: Task) -> str:
    """What the method is, with an article, as in "a random forest"."""
    learner = catalogue.estimators().get(method.estimator)
    variant = learner and learner.variant(task)
    kind = _KINDS[method.estimator][0] if method.estimator in _KINDS else f"a {method.estimator} model"
    if variant and variant.title:
        kind = variant.title
    return f"{kind.partition(' with ')[0]} without a penalty" if is_unpenalised(method, task) else kind


def references_of(method: Method) -> tuple[str, ...]:
    """The keys of the publications on the method's estimator."""
    references = _KINDS.get(method.estimator, ("", ()))[1]
    return tuple(key for key in references if key != "elastic net") if keeps_all(method) else references


def steps_of(method: Method) -> list[str]:
    """What each of the method's steps did to the predictors."""
    return [_STEPS.get(item.step, f"passed through {item.step}") for item in method.preprocess or ()]


def parameter_title(method: Method, key: str) -> str:
    """What a parameter is called. `key` is spelled as in a grid."""
    step, _, name = key.rpartition(".")
    return _PARAMETERS.get(f"{step or method.estimator}.{name}") or _PARAMETERS.get(name) or name.replace("_", " ")


def with_parameter_titles(method: Method, text: str) -> str:
    """The text with each `name = value` of the method's parameters under its title."""
    return re.sub(r"[\w.]+(?= = | was at )", lambda name: parameter_title(method, name[0]), text)


def settings_in_words(method: Method, settings: Params) -> str:
    """The parameters with their values, as in "penalty strength = 0.01; number of trees = 200"."""
    stated = {parameter_title(method, key): _value(value) for key, value in settings.items()}
    if stated.get(_PARAMETERS["l1_ratio"]) == "0":
        stated[_PARAMETERS["l1_ratio"]] = "0 (a pure ridge penalty)"
    if stated.get(_PARAMETERS["alpha"]) == "0":
        stated.pop(_PARAMETERS["l1_ratio"], None)
        stated[_PARAMETERS["alpha"]] = "0 (no penalty)"
    return "; ".join(f"{title} = {value}" for title, value in stated.items())


def notable_settings(recipe: Recipe, task: Task, seed: int, tuned: Sequence[str]) -> Params:
    """A recipe's parameters that were tuned or changed, or that decide what the model is; keyed as in a grid."""

    def of_part(part: Part, prefix: str) -> Params:
        learner = (catalogue.steps() if prefix else catalogue.estimators())[part.name]
        notable = {*changed_params(learner, part.params, [task], seed)}
        notable |= {name for name in _ALWAYS_STATED if part.params.get(name) is not None}
        notable &= {*variant_for(learner, task).parameters, *part.params}
        return {
            prefix + name: value for name, value in part.params.items() if name in notable or prefix + name in tuned
        }

    settings = of_part(recipe.estimator, "")
    for step in recipe.steps:
        settings |= of_part(step, f"{step.name}.")
    return settings


def _value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.4g}"
    if isinstance(value, list | tuple):
        return in_words(list(map(_value, value)))
    if isinstance(value, dict):
        return in_words([f"{_value(each)} for {name}" for name, each in value.items()])
    return "not set" if value is None else _VALUES.get(str(value), str(value).replace("_", " "))


def threshold_in_words(threshold: Threshold) -> str:
    """How a threshold was set, to follow "the decision threshold was"."""
    if threshold.metric:
        return f"tuned for {metric_title(threshold.metric)}"
    if threshold.risk is not None:
        return f"fixed at a risk of {threshold.risk:g}"
    ((rate, share),) = threshold.purpose.items()
    return f"chosen to reach a {rate} of {100 * share:g}%"
