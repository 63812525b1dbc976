"""Fit scikit-survival's forest without a curve in every node.

Its nodes hold two numbers for every training time, so its memory grows with the square of the rows. A large forest is
grown without them. Each leaf then keeps only the hazards at its own events, from which its curves follow when asked
for.
"""

from copy import copy
from functools import partial
from operator import getitem, methodcaller
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import FeatureUnion, Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Bunch

from .pipeline import with_weights
from .rows import Array, Rows

_MOST_BYTES_OF_CURVES = 2**28


def fit_forest(model: Any, rows: Rows) -> Any:
    """The fitted RandomSurvivalForest. A large one has the same trees and the same curves, in little memory."""
    if is_large(model, rows):
        return with_curves(with_weights(model.set_params(low_memory=True), rows), rows)
    return with_weights(model, rows)


def is_large(model: Any, rows: Rows) -> bool:
    """Whether this forest's nodes could take too much memory with their curves."""
    leaf = model.min_samples_leaf
    nodes = model.n_estimators * (len(rows.y) / leaf if isinstance(leaf, int) else 1 / leaf)
    return bool(16 * nodes * len(np.unique(rows.y["time"])) > _MOST_BYTES_OF_CURVES)


def with_curves(for_risks: Any, rows: Rows) -> Any:
    """A copy of a forest that was fitted on these rows with `low_memory`, which gives curves too."""
    model = copy(for_risks).set_params(low_memory=False)
    model.predict = for_risks.predict
    model.estimators_ = []
    x = np.asarray(rows.x, np.float32)
    for tree, drawn in zip(for_risks.estimators_, for_risks.estimators_samples_, strict=True):
        weights = np.ones(len(drawn)) if model.bootstrap or rows.weights is None else rows.weights
        hazards = _leaf_hazards(tree, tree.apply(x)[drawn], rows.y[drawn], weights)
        model.estimators_.append(_tree_with_curves(tree, hazards))
    return model


def _leaf_hazards(tree: Any, leaves: Array, y: Array, weights: Array) -> Any:
    """By node and distinct time, the share of a leaf's rows at risk that have an event then."""
    shape = (tree.tree_.node_count, len(tree.unique_times_))
    cells, cell_of_row = np.unique(
        leaves * shape[1] + np.searchsorted(tree.unique_times_, y["time"]), return_inverse=True
    )
    leaf, time = np.divmod(cells, shape[1])
    weight_from = np.append(np.cumsum(np.bincount(cell_of_row, weights)[::-1])[::-1], 0)
    at_risk = weight_from[:-1] - weight_from[np.searchsorted(leaf, leaf, side="right")]
    events = np.bincount(cell_of_row, weights * y["event"])
    has_event = events > 0
    shares = np.minimum(events[has_event] / at_risk[has_event], 1)
    return sparse.csr_matrix((shares, (leaf[has_event], time[has_event])), shape)


def _tree_with_curves(tree: Any, hazards: Any) -> Any:
    """A copy of the tree that gives the Nelson-Aalen and Kaplan-Meier curves of these hazards.

    A downloaded model must load without this package, so they are chains of NumPy's functions.
    """
    nelson_aalen = _chain(partial(np.cumsum, axis=1))
    kaplan_meier = _chain(partial(np.subtract, 1), partial(np.cumprod, axis=1))
    both = FeatureUnion([("hazard", nelson_aalen), ("survival", kaplan_meier)])
    curves = _chain(
        tree.tree_.apply,
        partial(getitem, hazards),
        methodcaller("toarray"),
        both.transform,
        methodcaller("reshape", -1, 2, hazards.shape[1]),
        methodcaller("swapaxes", 1, 2),
    )
    tree = copy(tree).set_params(low_memory=False)
    tree.tree_ = Bunch(predict=curves.transform, apply=tree.tree_.apply, decision_path=tree.tree_.decision_path)
    tree.leaf_hazards_ = hazards
    return tree


def _chain(*functions: Any) -> Pipeline:
    return make_pipeline(*map(FunctionTransformer, functions))
