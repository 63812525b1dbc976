"""The costs of trees, forests and boosting."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from doubleloop.costs.formula import Amounts, Formula, count_of
from doubleloop.costs.shape import MANY_VALUES, Shape
from doubleloop.spec.base import Params

_BYTES_A_NODE = 64
# scikit-learn's "auto" stops early from here on.
_ROWS_TO_STOP_EARLY = 10_000
# Boosting that stops early has commonly done so once its rounds' learning rates add up to this.
_RATES_UNTIL_STOPPED = 15


def _tried(shape: Shape, params: Params) -> float:
    """The columns that are tried at each node."""
    size = params.get("max_features")
    by_name = {"sqrt": math.sqrt(shape.columns), "log2": math.log2(shape.columns)}
    return max(count_of(size, shape.columns, by_name.get(str(size), shape.columns)), 1)


def _leaves(shape: Shape, params: Params) -> float:
    """The leaves of a tree that is grown as far as its limits allow."""
    smallest = count_of(params["min_samples_leaf"], shape.rows, 1)
    limits = [params["max_leaf_nodes"] or math.inf, 2 ** min(params["max_depth"] or 40, 40)]
    return max(min(shape.rows / (smallest + 1), *limits), 2)


def forest_work(shape: Shape, params: Params) -> Amounts:
    """The work of growing trees by trying every cut of some columns."""
    trees = params.get("n_estimators", 1)
    rows = count_of(params.get("max_samples"), shape.rows, shape.rows)
    leaves = _leaves(shape.divided(rows, 0), params)
    depth = math.log2(leaves)
    tried = _tried(shape, params)
    scanned = trees * rows * depth * tried
    return {
        "trees": trees,
        "nodes": trees * leaves * tried,
        "partitioned": trees * rows * depth,
        "scanned": scanned * math.log2(shape.distinct + 1),
        "scanned_by_output": scanned * shape.outputs,
        "scanned_at_length": scanned * math.log2(rows + 1) ** 2,
    }


def forest_memory(shape: Shape, params: Params) -> float:
    """The bytes of a forest's nodes."""
    # About two thirds of the rows are in a resample. Numbers are split to the last row, and a pure class is not.
    rows = shape.rows * (2 / 3 if params.get("bootstrap") else 1)
    leaves = _leaves(shape.divided(rows if shape.classes else 2 * rows, 0), params)
    nodes = params.get("n_estimators", 1) * 2 * leaves
    return float(nodes * (_BYTES_A_NODE + 8 * max(shape.classes, 2 * shape.labels, 1)))


@dataclass(frozen=True)
class _Boosting:
    """One library's parameters, in the words that all share."""

    rounds: float
    leaves: float
    # The share of the rows times that of the columns which a tree sees.
    share: float
    bins: int


def _boosting(read: Callable[[Shape, Params], _Boosting], cheaper: str) -> Formula:
    def shared(shape: Shape, params: Params) -> Amounts:
        boosting = read(shape, params)
        trees = boosting.rounds * shape.outputs
        depth = math.log2(boosting.leaves)
        bins = shape.numeric * min(boosting.bins, shape.distinct, shape.rows) + shape.levels
        return {
            "binned": shape.columns,
            "bins": bins,
            "trees": trees,
            "nodes": trees * boosting.leaves,
            "bins_scanned": trees * boosting.leaves * bins * boosting.share,
            "partitioned": trees * shape.rows * depth,
            "counted": trees * shape.values * depth * boosting.share,
        }

    def memory(shape: Shape, params: Params) -> float:
        boosting = read(shape, params)
        return 24 * boosting.leaves * shape.columns * boosting.bins

    return Formula(shared, memory=memory, cheaper=cheaper)


def _rounds(most: int, rate: float | None, *, stops_early: bool) -> float:
    return min(most, _RATES_UNTIL_STOPPED / (rate or 0.1)) if stops_early else most


def _bounded(leaves: float | None, depth: int | None, shape: Shape, smallest: float) -> float:
    """The leaves of a boosted tree, whose leaves hold about half as many rows again as they must."""
    by_depth = 2 ** min(depth, 40) if depth and depth > 0 else math.inf
    return max(min(leaves or math.inf, by_depth, shape.rows / (1.4 * smallest)), 2)


def _of_histograms(shape: Shape, params: Params) -> _Boosting:
    stopping = params["early_stopping"]
    stops_early = shape.rows > _ROWS_TO_STOP_EARLY if stopping == "auto" else stopping
    rounds = _rounds(params["max_iter"], params["learning_rate"], stops_early=stops_early)
    leaves = _bounded(params["max_leaf_nodes"], params["max_depth"], shape, params["min_samples_leaf"])
    # Every column's histogram is built, whichever are tried.
    return _Boosting(rounds, leaves, 1, params["max_bins"])


def _library_rounds(params: Params, name: str) -> float:
    return _rounds(params[name], params["learning_rate"], stops_early=bool(params.get("early_stopping_rounds")))


def _of_xgboost(shape: Shape, params: Params) -> _Boosting:
    leaves = _bounded(None, params["max_depth"], shape, max(15 * params["min_child_weight"], 2))
    share = params["subsample"] * params["colsample_bytree"]
    return _Boosting(_library_rounds(params, "n_estimators"), leaves, share, params["max_bin"])


def _of_lightgbm(shape: Shape, params: Params) -> _Boosting:
    leaves = _bounded(params["num_leaves"], params["max_depth"], shape, params["min_child_samples"])
    share = params["subsample"] * params["colsample_bytree"]
    return _Boosting(_library_rounds(params, "n_estimators"), leaves, share, min(MANY_VALUES, int(shape.rows / 3) + 1))


def _of_catboost(shape: Shape, params: Params) -> _Boosting:
    return _Boosting(_library_rounds(params, "iterations"), 2 ** params["depth"], params["rsm"], params["border_count"])


def _has_usual_options(shape: Shape, params: Params, limit: int) -> bool:
    is_usual = params.get("criterion", "gini") in ("gini", "squared_error")
    return is_usual and not any(params.get(name) for name in ("max_samples", "ccp_alpha", "max_leaf_nodes"))


SMALLER_FOREST = "fewer trees or a larger min_samples_leaf"
FEWER_ROUNDS = "fewer rounds with a higher learning_rate"

TREE = Formula(forest_work, memory=forest_memory, cheaper="a smaller max_depth")
FOREST = Formula(
    forest_work,
    memory=forest_memory,
    shortcut_holds_model=False,
    suits_shortcut=_has_usual_options,
    cheaper=SMALLER_FOREST,
)
HISTOGRAM_BOOSTING = _boosting(_of_histograms, FEWER_ROUNDS)
XGBOOST = _boosting(_of_xgboost, FEWER_ROUNDS)
LIGHTGBM = _boosting(_of_lightgbm, FEWER_ROUNDS)
CATBOOST = _boosting(_of_catboost, "lightgbm, or fewer iterations")
