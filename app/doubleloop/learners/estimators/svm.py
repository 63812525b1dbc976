"""Support vector machines: with a kernel, and linear."""

from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators import survival
from doubleloop.learners.estimators.common import (
    C_GRID,
    CLASS_WEIGHT,
    INTERCEPT,
    INTERCEPT_SCALING,
    MAX_ITER,
    SCALED,
    TOL,
    C,
)
from doubleloop.learners.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    Parameter,
    number,
    one_of,
    whole,
)
from doubleloop.spec.base import Params

_SVM = {
    "C": C,
    "kernel": Parameter("rbf", one_of("rbf", "linear", "poly", "sigmoid"), "The similarity between two rows."),
    "gamma": Parameter(
        "scale", NOT_NEGATIVE | one_of("scale", "auto"), "The kernel's inverse width. Also called sigma.", "low"
    ),
    "degree": Parameter(3, whole(0), "The degree of the polynomial kernel.", "low"),
    "coef0": Parameter(0.0, number(), "The constant in the polynomial and sigmoid kernels."),
    "shrinking": Parameter(True, BOOLEAN, "Whether the solver sets settled rows aside."),
    "tol": Parameter(1e-3, POSITIVE, TOL.description),
    "cache_size": Parameter(200, POSITIVE, "Megabytes for cached kernel values."),
    "max_iter": Parameter(-1, whole(-1), "The most iterations that the solver may take; -1 for no limit."),
}
_SVM_GRID: dict[str, list[Any]] = {"C": [0.1, 1, 10, 100], "gamma": ["scale", 0.001, 0.01, 0.1]}
_SVM_EXEMPT = {
    "shifted_column_without_steps": 'The gamma "scale" comes from the variance of all the values together, which '
    "grows as the columns' means move apart."
}

SVM = Learner(
    "Support vector machine with a kernel.",
    Variant(
        "sklearn.svm:SVC",
        _SVM
        | {
            "class_weight": CLASS_WEIGHT,
            "break_ties": Parameter(False, BOOLEAN, "Whether decision values settle a tied vote among classes."),
            "random_state": RANDOM_STATE,
        },
        _SVM_GRID,
        exempt=_SVM_EXEMPT,
    ),
    Variant(
        "sklearn.svm:SVR",
        _SVM | {"epsilon": Parameter(0.1, NOT_NEGATIVE, "Errors smaller than this cost nothing.", "high")},
        _SVM_GRID,
        exempt=_SVM_EXEMPT,
    ),
    preprocess=SCALED,
    aliases={"sigma": "gamma"},
    probabilities=False,
    shared_axes=("C",),
    shortcut="doubleloop_worker.training.shortcuts.svm:shared_kernel",
    is_slower_if_exact=True,
    # C and epsilon are in the target's units.
    scale_target=True,
    unused=lambda fixed: ["gamma"] if fixed.get("kernel") == "linear" else [],
    title="SVM",
    complexity=3,
)


def _linear_svm_conflict(params: Params) -> str | None:
    if params["penalty"] == "l1" and params["loss"] == "hinge":
        return 'The penalty "l1" cannot be fitted with the loss "hinge". Set loss to "squared_hinge".'
    return None


LINEAR_SVM = Learner(
    "Linear support vector machine, for many rows.",
    Variant(
        "sklearn.svm:LinearSVC",
        {
            "C": C,
            "penalty": Parameter("l2", one_of("l1", "l2"), "The penalty on the weights."),
            "loss": Parameter("squared_hinge", one_of("hinge", "squared_hinge"), "The cost of an error."),
            "fit_intercept": INTERCEPT,
            "intercept_scaling": INTERCEPT_SCALING,
            "class_weight": CLASS_WEIGHT,
            "tol": Parameter(1e-4, POSITIVE, TOL.description),
            "max_iter": MAX_ITER,
            "random_state": RANDOM_STATE,
        },
        C_GRID,
        _linear_svm_conflict,
        # Among several classes, liblinear would weigh a class only in its own contest with the rest.
        fit_with="doubleloop.portable.class_weights:fit_with_class_weights",
        exempt={"shifted_column_without_steps": "Its penalty is on the constant term too, which a shift enlarges."},
    ),
    survival=survival.SVM,
    preprocess=SCALED,
    probabilities=False,
    title="linear SVM",
    complexity=2,
)
