"""The costs of the estimators that compare rows with rows: kernel SVMs and neighbours."""

import math

from doubleloop.costs.formula import Amounts, Formula
from doubleloop.costs.shape import Shape
from doubleloop.spec.base import Params

# scikit-learn searches a tree up to this many columns, and otherwise compares all pairs.
_MOST_COLUMNS_FOR_A_TREE = 15
# In a few columns of fewer distinct values, neighbours tie, and each candidate then needs a search of its own.
_FEW_VALUES = 30


def _hardness(shape: Shape, params: Params) -> float:
    """How the solver's steps grow with C. Rows that are easy to separate take few, however large it is."""
    if params["kernel"] == "linear":
        # A plane fits any numbers of as many rows as columns, and separates the classes of several times as many.
        easy_rows = (10 if shape.classes else 2) * shape.columns
        return math.pow(params["C"] * shape.columns * min(shape.rows / easy_rows, 1) ** 3, 0.8)
    width = 1 if isinstance(params["gamma"], str) else params["gamma"] * shape.columns
    # A narrow kernel separates any rows, and a wide one acts as a smaller C would.
    effective = params["C"] * width / (1 + width**3)
    return math.pow(min(effective, 30 * shape.rows / shape.columns**2), 0.7)


def _kernel(shape: Shape, params: Params) -> Amounts:
    pairs = shape.rows * (shape.rows + shape.test_rows)
    return {"pairs": pairs, "products": pairs * shape.columns}


def _solver(shape: Shape, params: Params) -> Amounts:
    hardness = _hardness(shape, params)
    return {
        "machines": shape.outputs**2,
        "steps": shape.rows**2,
        "hard_steps": shape.rows**2 * hardness,
        "hard_steps_at_length": shape.rows**2.5 * hardness,
    }


def _has_room_for_kernel(shape: Shape, params: Params, limit: int) -> bool:
    # The shortcut may fill a third of the memory with its matrices. For classes it copies the training rows' one.
    needed = shape.rows * ((8 if shape.classes else 4) * shape.rows + 8 * shape.test_rows)
    return needed <= limit / 3 and params["kernel"] in ("rbf", "linear")


def _search(shape: Shape, params: Params) -> Amounts:
    pairs = shape.rows * shape.test_rows
    if shape.columns <= _MOST_COLUMNS_FOR_A_TREE:
        return {"tree_visits": shape.test_rows * min(shape.rows, shape.rows**0.4 * 1.6**shape.columns) * shape.columns}
    return {"pairs": pairs, "products": pairs * shape.columns}


def _vote(shape: Shape, params: Params) -> Amounts:
    has_ties = shape.distinct < _FEW_VALUES and shape.columns <= _MOST_COLUMNS_FOR_A_TREE
    again = _search(shape, params) | {"search": 1} if has_ties else {}
    return {"votes": shape.test_rows * params["n_neighbors"]} | {f"tied_{name}": again[name] for name in again}


SVM = Formula(
    _kernel,
    _solver,
    memory=lambda shape, params: min(params["cache_size"] * 2**20, 4 * shape.rows**2),
    suits_shortcut=_has_room_for_kernel,
    cheaper="gradient_boosting or a linear model, as a kernel's time grows with the square of the rows",
)
NEIGHBOURS = Formula(_search, _vote, cheaper="fewer columns, or a linear model")
