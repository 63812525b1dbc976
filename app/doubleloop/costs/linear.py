"""The costs of linear models, and of the others that pass over the rows a number of times."""

import math
from itertools import pairwise

from doubleloop.costs.formula import Amounts, Formula
from doubleloop.costs.shape import Shape
from doubleloop.spec.base import Params

_ROWS_A_BATCH = 200
_EPOCHS_UNTIL_STOPPED = 40


def _freedom(cost: float) -> float:
    """From 0 under a strong penalty, rising by 1 each time it is ten times weaker. Solvers then take more steps."""
    return math.log10(1 + min(cost, 1e6))


def _factorisation(shape: Shape, params: Params) -> Amounts:
    return {"factorised": shape.values * min(shape.rows, shape.columns)}


def square_memory(shape: Shape, params: Params) -> float:
    """The bytes of a few matrices of columns by columns."""
    return 4 * 8 * shape.columns**2


def _logistic(shape: Shape, params: Params) -> Amounts:
    steps = _freedom(params["C"] * min(shape.rows, 1000))
    if params["solver"] in ("sag", "saga"):
        return {"sampled": min(10 * steps**2, params["max_iter"]) * shape.rows * (shape.columns + 10) * shape.outputs}
    return {
        "steps": steps,
        "row_steps": steps * shape.rows * shape.outputs,
        "passes": steps * shape.values * shape.outputs,
    }


def penalty_path(shape: Shape, params: Params) -> Amounts:
    """The solver descends from a strong penalty, and works on the columns that have a weight."""
    steps = _freedom(params["C"] * shape.rows if params.get("C") else 1 / max(params["alpha"], 1e-9)) ** 2
    active = min(shape.columns, shape.rows)
    # Near as many columns as rows, the problem is ill-conditioned.
    crowding = math.sqrt(active / shape.rows)
    return {
        "steps": steps,
        "crowded_steps": steps * crowding * shape.outputs,
        "row_steps": steps * shape.rows * shape.outputs,
        "passes": steps * shape.rows * active * shape.outputs,
        "crowded_passes": steps * crowding * shape.values * shape.outputs,
    }


def _solution(shape: Shape, params: Params) -> Amounts:
    return {f"last_{name}": amount for name, amount in penalty_path(shape, params).items()}


def _linear_svm(shape: Shape, params: Params) -> Amounts:
    passes = shape.values * shape.outputs
    crowding = min(shape.columns / shape.rows, shape.rows / shape.columns)
    steps = _freedom(params["C"] * 100)
    return {"passes": passes, "further_passes": passes * steps, "crowded_passes": passes * steps * crowding}


def _discriminant(shape: Shape, params: Params) -> Amounts:
    if params["solver"] == "svd":
        return _factorisation(shape, params)
    return {"classes": shape.classes, "covariances": shape.values * shape.columns, "inverted": shape.columns**3}


def _network(shape: Shape, params: Params) -> Amounts:
    hidden = params["hidden_layer_sizes"]
    widths = [shape.columns, *(hidden if isinstance(hidden, list | tuple) else [hidden]), shape.outputs]
    weights = sum(before * after for before, after in pairwise(widths))
    epochs = min(params["max_iter"], _EPOCHS_UNTIL_STOPPED) if params["early_stopping"] else params["max_iter"]
    # With more columns than rows it soon fits them all, and stops.
    epochs = min(epochs, max(50 * shape.rows / shape.columns, _EPOCHS_UNTIL_STOPPED))
    batch = _ROWS_A_BATCH if params["batch_size"] == "auto" else params["batch_size"]
    batches = epochs * math.ceil(shape.rows / batch)
    return {
        "batches": batches * len(widths),
        "updates": batches * weights,
        "activations": epochs * shape.rows * sum(widths[1:]),
        "products": epochs * shape.rows * weights,
    }


def _components(shape: Shape, params: Params) -> Amounts:
    components = params["n_components"] * shape.outputs
    return {"components": components, "passes": components * shape.values}


FEWER_COLUMNS = "select_k_best before it"

ONE_PASS = Formula()
LEAST_SQUARES = Formula(each=_factorisation, cheaper=FEWER_COLUMNS)
LOGISTIC = Formula(
    each=_logistic,
    suits_shortcut=lambda shape, params, limit: params["solver"] == "lbfgs",
    cheaper='the solver "lbfgs", or elastic_net',
)
ELASTIC_NET = Formula(penalty_path, _solution, cheaper="larger values of alpha")
LINEAR_SVM = Formula(each=_linear_svm, cheaper="logistic_regression")
DISCRIMINANT = Formula(
    each=_discriminant,
    memory=lambda shape, params: 0 if params["solver"] == "svd" else square_memory(shape, params),
    cheaper=FEWER_COLUMNS,
)
NETWORK = Formula(each=_network, cheaper="early_stopping, or gradient_boosting")
PLS = Formula(each=_components, cheaper="fewer components")
