"""The step that lets a linear model bend."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import BOOLEAN, Parameter, one_of, whole

_VARIANT = Variant(
    "doubleloop.portable.columns:NumericSplines",
    {
        "n_knots": Parameter(5, whole(2, 100), "The number of knots, with the two at the ends.", "low"),
        "degree": Parameter(3, whole(0, 10), "The degree of the pieces.", "low"),
        "knots": Parameter("uniform", one_of("uniform", "quantile"), "How the knots are spaced."),
        "extrapolation": Parameter(
            "constant", one_of("constant", "linear", "continue"), "What happens beyond the training range."
        ),
        "include_bias": Parameter(True, BOOLEAN, "Whether to keep the last spline, which the others determine."),
    },
)

SPLINES = Learner(
    "Replace each numeric column by B-splines of it. Categories stay as they are.",
    _VARIANT,
    _VARIANT,
    survival=_VARIANT,
    uses_targets=False,
    adds_columns=True,
    parameters_per_number=lambda params: params["n_knots"] + params["degree"] - 2,
)
