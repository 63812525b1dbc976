"""Neural networks."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import ALPHA, SCALED, TOL
from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    Parameter,
    list_of,
    number,
    one_of,
    whole,
)

_BELOW_ONE = number(least=0, below=1)
_MLP = {
    "hidden_layer_sizes": Parameter([100], list_of(whole(1)) | whole(1), "The width of each hidden layer.", "low"),
    "activation": Parameter("relu", one_of("relu", "tanh", "logistic", "identity"), "The hidden units' function."),
    "solver": Parameter("adam", one_of("adam", "sgd", "lbfgs"), "The optimiser."),
    "alpha": ALPHA.defaulting_to(1e-4),
    "batch_size": Parameter("auto", whole(1) | one_of("auto"), 'The rows in a batch. "auto": up to 200.'),
    "learning_rate": Parameter("constant", one_of("constant", "invscaling", "adaptive"), "sgd: the step schedule."),
    "learning_rate_init": Parameter(1e-3, POSITIVE, "The first step size."),
    "power_t": Parameter(0.5, NOT_NEGATIVE, "sgd: how fast invscaling shrinks the step."),
    "max_iter": Parameter(200, whole(1), "The most passes over the rows."),
    "shuffle": Parameter(True, BOOLEAN, "Whether each pass takes the rows in a new order."),
    "tol": TOL,
    "momentum": Parameter(0.9, SHARE, "sgd: the share of the last step that is kept."),
    "nesterovs_momentum": Parameter(True, BOOLEAN, "sgd: whether the momentum looks ahead."),
    "early_stopping": Parameter(False, BOOLEAN, "Stop when held-back origins or rows stop improving."),
    "validation_fraction": Parameter(0.1, _BELOW_ONE, "The share of the origins, or rows, held back to stop early."),
    "beta_1": Parameter(0.9, _BELOW_ONE, "adam: the decay of the mean gradient."),
    "beta_2": Parameter(0.999, _BELOW_ONE, "adam: the decay of the mean squared gradient."),
    "epsilon": Parameter(1e-8, POSITIVE, "adam: guards against division by zero."),
    "n_iter_no_change": Parameter(10, whole(1), "The passes without improvement that end the fit."),
    "max_fun": Parameter(15000, whole(1), "lbfgs: the most evaluations of the loss."),
    "random_state": RANDOM_STATE,
}
_MLP_GRID: dict[str, list[Any]] = {"alpha": [0.0001, 0.01, 1], "hidden_layer_sizes": [[30], [100]]}
_FIT = "doubleloop.portable.early_stopping:fit_network"
_EXEMPT = {"shifted_column_without_steps": "Its first weights and its step size are made for columns near 0."}

MLP = Learner(
    "A neural network: the multi-layer perceptron.",
    Variant("sklearn.neural_network:MLPClassifier", _MLP, _MLP_GRID, fit_with=_FIT, exempt=_EXEMPT),
    Variant("sklearn.neural_network:MLPRegressor", _MLP, _MLP_GRID, fit_with=_FIT, exempt=_EXEMPT),
    preprocess=SCALED,
    native_multilabel=True,
    scale_target=True,
    title="neural network",
    complexity=6,
)
