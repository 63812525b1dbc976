"""The costs of the estimators of a time to an event."""

import math
from dataclasses import replace

from doubleloop.costs import linear, trees
from doubleloop.costs.formula import Amounts, Formula
from doubleloop.costs.shape import Shape
from doubleloop.spec.base import Params


def _curves(shape: Shape, params: Params) -> Amounts:
    """A model's baseline comes from the training rows, and a test row's curve may have a step for each of them."""
    pairs = shape.rows * shape.test_rows
    of_scores = {"baseline": shape.rows, "curves": pairs} if shape.with_scores else {}
    return {"rows": shape.rows, "risks": pairs, **of_scores}


def _cox(shape: Shape, params: Params) -> Amounts:
    if params["l1_ratio"]:
        return linear.penalty_path(shape, params) | _curves(shape, params)
    steps = {"rows_in_turn": shape.rows, "hessian": shape.values * shape.columns, "inverted": shape.columns**3}
    return steps | _curves(shape, params)


def _forest(shape: Shape, params: Params) -> Amounts:
    amounts = trees.forest_work(shape, params)
    predicted = params["n_estimators"] * shape.test_rows if shape.with_scores else 0
    return amounts | {
        "scanned_by_time": amounts["scanned_by_output"] * shape.rows,
        "curves_of_trees": predicted,
        "steps_of_curves": predicted * shape.rows,
    }


def _grows_depth_first(shape: Shape, params: Params, limit: int) -> bool:
    return params["max_leaf_nodes"] is None


DUMMY = Formula(each=_curves)
COX = Formula(
    each=_cox,
    memory=lambda shape, params: 0 if params["l1_ratio"] else linear.square_memory(shape, params),
    suits_shortcut=lambda shape, params, limit: params["alpha"] > 0 and not params["l1_ratio"],
    cheaper=linear.FEWER_COLUMNS,
)
FOREST = Formula(
    _forest,
    memory=lambda shape, params: trees.forest_memory(shape, params),
    shortcut_holds_model=False,
    suits_shortcut=_grows_depth_first,
    cheaper=trees.SMALLER_FOREST,
)
BOOSTING = Formula(trees.forest_work, _curves, suits_shortcut=_grows_depth_first, cheaper=trees.FEWER_ROUNDS)
XGBOOST = replace(trees.XGBOOST, each=lambda shape, params: trees.XGBOOST.each(shape, params) | _curves(shape, params))
SVM = Formula(each=lambda shape, params: {"sorted": shape.rows * math.log2(shape.rows + 1)}, cheaper="cox")
