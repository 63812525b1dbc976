"""Parameters that several families of estimators share."""

from typing import Any

from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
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
