"""XGBoost, LightGBM and CatBoost, with their own names for parameters and nearly all their own defaults."""

from dataclasses import replace
from typing import Any

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import CLASS_WEIGHT, FRACTION
from doubleloop.learners.parameters import (
    NOT_NEGATIVE,
    NULL,
    POSITIVE,
    RANDOM_STATE,
    Parameter,
    number,
    whole,
)
from doubleloop.spec.base import Params

_TREES = Parameter(100, whole(1), "The number of boosting rounds.", "low")
_RATE = Parameter(0.1, POSITIVE, "How much each tree contributes.", "low")
_DEPTH = "The most levels in a tree."
_ROWS = Parameter(1.0, FRACTION, "The share of the rows that each tree sees.")
_COLUMNS = Parameter(1.0, FRACTION, "The share of the columns that each tree sees.")
_L1 = Parameter(0.0, NOT_NEGATIVE, "The L1 penalty on leaf values.", "high")
_L2 = Parameter(1.0, NOT_NEGATIVE, "The L2 penalty on leaf values.", "high")
_GAIN = Parameter(0.0, NOT_NEGATIVE, "The least gain that justifies a split.", "high")
_LEAF_WEIGHT = Parameter(1.0, NOT_NEGATIVE, "The least sum of second derivatives in a leaf.", "high")
_BINS = "The most bins that a column is cut into."
_STOPPING = {
    "early_stopping_rounds": Parameter(
        None, whole(1) | NULL, "Stop after so many rounds without improvement on held-back training origins."
    ),
    "validation_fraction": Parameter(0.1, number(above=0, below=1), "The share of the origins, or rows, held back."),
}


def _booster(
    description: str,
    stem: str,
    parameters: dict[str, Parameter],
    grid: dict[str, list[Any]],
    former_defaults: Params | None = None,
    **fields: Any,
) -> Learner:
    """The learner of one library's boosting.

    `stem` is the start of the classes' paths. The first parameter is the number of trees.
    """
    library = stem.partition(":")[0]

    def variant(kind: str, for_the_fit: dict[str, Parameter]) -> Variant:
        return Variant(
            stem + kind,
            parameters | for_the_fit | {"random_state": RANDOM_STATE},
            grid,
            fit_with=f"doubleloop.portable.boosters:fit_{library}",
            fit_parameters=tuple(for_the_fit),
            takes_weights=True,
            former_defaults=former_defaults or {},
        )

    return Learner(
        description,
        variant("Classifier", _STOPPING | {"class_weight": CLASS_WEIGHT}),
        variant("Regressor", _STOPPING),
        libraries=(library,),
        takes_raw_columns=True,
        shared_axes=tuple(parameters)[:1],
        shortcut=f"doubleloop_worker.training.shortcuts.boosters:staged_{library}",
        **fields,
    )


_XGBOOST = _booster(
    "XGBoost's gradient boosting of trees.",
    "xgboost:XGB",
    {
        "n_estimators": _TREES,
        "learning_rate": _RATE.defaulting_to(0.3),
        "max_depth": Parameter(6, whole(1), _DEPTH, "low"),
        "min_child_weight": _LEAF_WEIGHT,
        "gamma": _GAIN,
        "subsample": _ROWS,
        "colsample_bytree": _COLUMNS,
        "reg_alpha": _L1,
        "reg_lambda": _L2,
        "max_bin": Parameter(256, whole(2), _BINS),
    },
    {"learning_rate": [0.03, 0.1], "max_depth": [2, 4], "n_estimators": [50, 100, 200]},
    # It makes no split that gains under 1e-6, in the target's units squared.
    scale_target=True,
    needs_scaled_target=True,
    score_type="float32",
    title="XGBoost",
    complexity=5,
)


def _with_cox_loss(regression: Variant | None) -> Variant:
    assert regression is not None
    return replace(
        regression,
        parameters={name: each for name, each in regression.parameters.items() if name not in _STOPPING},
        libraries=("scikit-survival",),
        fit_with="doubleloop.portable.xgboost_cox:fit_xgboost_cox",
        fit_parameters=(),
        shortcut="doubleloop_worker.training.shortcuts.survival.xgboost_rounds:staged_rounds",
        title="an XGBoost model with Cox's loss",
        # Its loss would leave the weights out of the risk sets.
        takes_weights=False,
    )


XGBOOST = replace(_XGBOOST, survival=_with_cox_loss(_XGBOOST.regression))

LIGHTGBM = _booster(
    "LightGBM's gradient boosting of trees.",
    "lightgbm:LGBM",
    {
        "n_estimators": _TREES,
        "learning_rate": _RATE,
        "num_leaves": Parameter(31, whole(2, 131072), "The most leaves in a tree.", "low"),
        "max_depth": Parameter(-1, whole(-1), f"{_DEPTH} -1 for no limit."),
        "min_child_samples": Parameter(20, whole(1), "The fewest rows in a leaf.", "high"),
        "min_child_weight": _LEAF_WEIGHT.defaulting_to(1e-3),
        "min_split_gain": _GAIN,
        "subsample": _ROWS,
        "colsample_bytree": _COLUMNS,
        "reg_alpha": _L1,
        "reg_lambda": _L2.defaulting_to(0.0),
        # With the library's 100 and 10, a small table's categories are never split.
        "min_data_per_group": Parameter(1, whole(1), "The fewest rows in a group of a category's levels.", "high"),
        "cat_smooth": Parameter(
            1.0, NOT_NEGATIVE, "Shrinks the effects of a category's levels, and sets aside rarer levels.", "high"
        ),
    },
    {"min_child_samples": [5, 20], "n_estimators": [25, 50, 100, 200], "num_leaves": [4, 15]},
    former_defaults={"min_data_per_group": 100, "cat_smooth": 10.0},
    title="LightGBM",
    complexity=5,
)

CATBOOST = _booster(
    "CatBoost's gradient boosting of symmetric trees.",
    "catboost:CatBoost",
    {
        "iterations": _TREES.defaulting_to(1000),
        "learning_rate": Parameter(
            None, FRACTION | NULL, f"{_RATE.description} Null: chosen from the rounds and the rows.", "low"
        ),
        "depth": Parameter(6, whole(1, 16), _DEPTH, "low"),
        # Once this is given, CatBoost no longer chooses a learning rate.
        "l2_leaf_reg": Parameter(None, POSITIVE | NULL, f"{_L2.description} Null: 3.", "high"),
        "random_strength": Parameter(1.0, NOT_NEGATIVE, "The noise that is added to the splits' scores."),
        "rsm": Parameter(1.0, FRACTION, "The share of the columns tried at each level."),
        "border_count": Parameter(254, whole(1, 65535), _BINS),
    },
    {"depth": [3, 5], "iterations": [50, 100, 150], "learning_rate": [0.03, 0.1]},
    aliases={"n_estimators": "iterations", "max_depth": "depth"},
    title="CatBoost",
    complexity=5,
)
