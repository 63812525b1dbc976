"""Put the nodes that the kernel has recorded into one of scikit-learn's trees."""

from typing import Any

import numpy as np

from doubleloop.arrays import Floats

# What scikit-learn has in a leaf for a child, and for a column and its threshold.
_NO_CHILD = -1
_UNDEFINED = -2


def recorded_tree(like: Any, record: Floats) -> Any:
    """A new `tree_` like this one, made in the way that a saved one is loaded. Its nodes' values are left at 0."""
    tree_class, arguments, state = like.__reduce__()
    tree = tree_class(*arguments)
    columns, thresholds, counts = record.T
    is_leaf = columns < 0
    right = np.full(len(record), _NO_CHILD)
    # Depth first, the node after a leaf is the right child of the latest node that lacks one.
    lacking: list[tuple[int, int]] = []
    depth = 0
    deepest = 0
    for number in range(len(record) - 1):
        if is_leaf[number]:
            parent, depth = lacking.pop()
            right[parent] = number + 1
        else:
            depth += 1
            lacking.append((number, depth))
            deepest = max(deepest, depth)
    left = np.where(is_leaf, _NO_CHILD, np.arange(len(record)) + 1)

    nodes = np.zeros(len(record), state["nodes"].dtype)
    nodes["left_child"] = left
    nodes["right_child"] = right
    nodes["feature"] = np.where(is_leaf, _UNDEFINED, columns)
    nodes["threshold"] = np.where(is_leaf, _UNDEFINED, thresholds)
    nodes["n_node_samples"] = counts
    nodes["missing_go_to_left"] = counts[left] > counts[right]
    for unrecorded in ("impurity", "weighted_n_node_samples"):
        nodes[unrecorded] = np.nan
    values = np.zeros((len(record), *state["values"].shape[1:]))
    tree.__setstate__({"max_depth": deepest, "node_count": len(record), "nodes": nodes, "values": values})
    return tree
