"""Parameters that several families of estimators share."""

from typing import Any

from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    RANDOM_STATE,
    SHARE,
    WEIGHT_BY_LABEL,
    Parameter,
    list_of,
    number,
    one_of,
    whole,
)

SCALED = ("standardize",)
FRACTION = number(above=0, most=1)

C = Parameter(1.0, POSITIVE, "The cost of a training error. Larger fits more closely.", "low")
C_GRID: dict[str, list[Any]] = {"C": [0.001, 0.01, 0.1, 1, 10, 100]}
ALPHA = Parameter(1.0, NOT_NEGATIVE, "The strength of the penalty on the weights.", "high")
TOL = Parameter(1e-4, NOT_NEGATIVE, "The solver stops when it improves by less than this.")
MAX_ITER = Parameter(1000, whole(1), "The most iterations that the solver may take.")
INTERCEPT = Parameter(True, BOOLEAN, "Whether to fit a constant term.")
INTERCEPT_SCALING = Parameter(1, POSITIVE, "liblinear: larger values penalise the constant term less.")
MAX_DEPTH = Parameter(None, whole(1) | NULL, "The most levels in a tree.", "low")
MAX_LEAF_NODES = Parameter(None, whole(2) | NULL, "The most leaves in a tree.", "low")
PRIORS = Parameter(None, list_of(SHARE) | NULL, "Class probabilities, in class order. Null: the training shares.")
CLASS_WEIGHT = Parameter(
    None,
    one_of("balanced", "inverse_positive") | WEIGHT_BY_LABEL | NULL,
    'How much each class counts. "inverse_positive" gives the positive class 1 / its share, and the other 1.',
)
L1_RATIO = Parameter(0.0, SHARE, "The penalty's mix: 0 is ridge (L2), and 1 is lasso (L1).", "high")
TREE = {
    "max_depth": MAX_DEPTH,
    "min_samples_split": Parameter(2, whole(2) | FRACTION, "The fewest rows in a node that is split.", "high"),
    "min_samples_leaf": Parameter(1, whole(1) | number(above=0, below=1), "The fewest rows in a leaf.", "high"),
    "min_weight_fraction_leaf": Parameter(0.0, number(least=0, most=0.5), "The least weight in a leaf.", "high"),
    "max_features": Parameter(
        None,
        whole(1) | FRACTION | one_of("sqrt", "log2") | NULL,
        "The columns tried at each node: 1 is one column, and 1.0 is all of them.",
    ),
    "max_leaf_nodes": MAX_LEAF_NODES,
    "min_impurity_decrease": Parameter(0.0, NOT_NEGATIVE, "The least gain that justifies a split.", "high"),
    "ccp_alpha": Parameter(0.0, NOT_NEGATIVE, "The strength of cost-complexity pruning.", "high"),
    "random_state": RANDOM_STATE,
}
