"""Linear models: logistic regression, and least squares with and without penalties."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import (
    ALPHA,
    C_GRID,
    CLASS_WEIGHT,
    INTERCEPT,
    INTERCEPT_SCALING,
    L1_RATIO,
    MAX_ITER,
    SCALED,
    TOL,
    C,
)
from doubleloop.learners.parameters import BOOLEAN, NULL, POSITIVE, RANDOM_STATE, Parameter, one_of
from doubleloop.spec.base import Params

_POSITIVE_WEIGHTS = Parameter(False, BOOLEAN, "Whether the weights must be positive.")
_RIDGE = {
    "alpha": ALPHA,
    "fit_intercept": INTERCEPT,
    "solver": Parameter("auto", one_of("auto", "svd", "cholesky", "lsqr", "sag", "saga"), "The optimiser."),
    "tol": TOL,
    "random_state": RANDOM_STATE,
}
_RIDGE_GRID: dict[str, list[Any]] = {"alpha": [0.01, 0.1, 1, 10, 100, 1000]}


def _logistic_conflict(params: Params) -> str | None:
    ratio = params["l1_ratio"]
    solver = params["solver"]
    if ratio > 0 and solver != "saga" and (ratio, solver) != (1, "liblinear"):
        return f'The solver "{solver}" cannot fit l1_ratio {ratio:g}. Set solver to "saga".'
    if params["dual"] and (ratio, solver) != (0, "liblinear"):
        return 'dual needs the solver "liblinear" and l1_ratio 0. Leave dual out.'
    return None


LOGISTIC_REGRESSION = Learner(
    "Penalised logistic regression.",
    Variant(
        "sklearn.linear_model:LogisticRegression",
        {
            "C": C,
            "l1_ratio": L1_RATIO,
            "solver": Parameter(
                "lbfgs",
                one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
                "The optimiser.",
            ),
            "dual": Parameter(False, BOOLEAN, "liblinear: solve the dual problem, which suits wide data."),
            "fit_intercept": INTERCEPT,
            "intercept_scaling": INTERCEPT_SCALING,
            "class_weight": CLASS_WEIGHT,
            "tol": TOL,
            "max_iter": MAX_ITER.defaulting_to(100),
            "random_state": RANDOM_STATE,
        },
        C_GRID,
        _logistic_conflict,
    ),
    preprocess=SCALED,
    shortcut="doubleloop_worker.training.shortcuts.logistic:same_steps",
    gives_log_odds=True,
    complexity=1,
)

RIDGE = Learner(
    "Least squares with an L2 penalty.",
    Variant("sklearn.linear_model:RidgeClassifier", _RIDGE | {"class_weight": CLASS_WEIGHT}, _RIDGE_GRID),
    Variant("sklearn.linear_model:Ridge", _RIDGE, _RIDGE_GRID),
    preprocess=SCALED,
    probabilities=False,
    title="ridge regression",
    complexity=1,
)

ELASTIC_NET = Learner(
    "Logistic regression or least squares, with L1 and L2 penalties. With l1_ratio 1 it is the lasso.",
    Variant(
        "sklearn.linear_model:LogisticRegression",
        {
            "alpha": Parameter(
                0.01, POSITIVE, "The strength of the penalty beside the mean loss: glmnet's lambda.", "high"
            ),
            "C": Parameter(None, POSITIVE | NULL, "If given, alpha is 1 / (C times the training rows).", "low"),
            "l1_ratio": L1_RATIO.defaulting_to(0.5),
            "class_weight": CLASS_WEIGHT,
            "tol": Parameter(1e-6, POSITIVE, "The solver stops when no gradient, in standard units, is larger."),
            "max_iter": MAX_ITER.defaulting_to(5000),
        },
        {"alpha": [0.3, 0.1, 0.03, 0.01, 0.003, 0.001], "l1_ratio": [0.2, 0.5, 1]},
        fit_with="doubleloop.portable.elastic_net:fit_elastic_net",
        fit_with_keep="doubleloop.portable.elastic_net:fit_elastic_net",
        fit_parameters=("alpha", "C"),
        title="a logistic regression with an elastic net penalty",
    ),
    Variant(
        "sklearn.linear_model:ElasticNet",
        {
            "alpha": ALPHA,
            "l1_ratio": L1_RATIO.defaulting_to(0.5),
            "fit_intercept": INTERCEPT,
            "positive": _POSITIVE_WEIGHTS,
            "tol": TOL,
            "max_iter": MAX_ITER,
        },
        {"alpha": [0.001, 0.01, 0.1, 1, 10], "l1_ratio": [0.2, 0.5, 1]},
        fit_with_keep="doubleloop.portable.least_squares:fit_beside_kept",
    ),
    preprocess=SCALED,
    shared_axes=("alpha", "C"),
    shortcut="doubleloop_worker.training.shortcuts.elastic_net:one_path",
    scale_target=True,
    unused=lambda fixed: ["alpha"] if fixed.get("C") else [],
    gives_log_odds=True,
    complexity=1,
)

LINEAR_REGRESSION = Learner(
    "Ordinary least squares.",
    regression=Variant(
        "sklearn.linear_model:LinearRegression", {"fit_intercept": INTERCEPT, "positive": _POSITIVE_WEIGHTS}
    ),
    complexity=1,
)
