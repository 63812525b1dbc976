"""The estimators of a time to an event, from scikit-survival."""

from dataclasses import replace
from functools import partial

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.estimators.common import ALPHA, FRACTION, L1_RATIO, MAX_ITER, SCALED, TOL, TREE
from doubleloop.learners.parameters import BOOLEAN, NULL, POSITIVE, RANDOM_STATE, Parameter, number, one_of, whole
from doubleloop.spec.base import Params

_variant = partial(Variant, libraries=("scikit-survival",))
_FITS = "doubleloop.portable.survival_models"
_SHORTCUTS = "doubleloop_worker.training.shortcuts.survival"
_TREE = {name: TREE[name] for name in ("max_depth", "max_features", "max_leaf_nodes", "random_state")}


def _cox_conflict(params: Params) -> str | None:
    if params["l1_ratio"] and not params["alpha"]:
        return "l1_ratio is a share of the penalty, and alpha is 0. Give alpha."
    return None


COX = Learner(
    "Cox's proportional hazards model: plain, or with a ridge, lasso or elastic net penalty.",
    survival=_variant(
        "sksurv.linear_model:CoxPHSurvivalAnalysis",
        {
            "alpha": Parameter(
                0.0, ALPHA.accepts, "The penalty: beside the summed likelihood, or with l1_ratio its mean.", "high"
            ),
            "l1_ratio": L1_RATIO,
            "ties": Parameter("efron", one_of("efron", "breslow"), "For tied times. With l1_ratio it is Breslow's."),
            "n_iter": Parameter(
                None, MAX_ITER.accepts | NULL, f"{MAX_ITER.description} Null: 100, or with l1_ratio 100,000."
            ),
            "tol": Parameter(None, TOL.accepts | NULL, f"{TOL.description} Null: 1e-9, or with l1_ratio 1e-7."),
        },
        {"alpha": [1000, 100, 10, 1, 0.1, 0.03]},
        _cox_conflict,
        fit_with=f"{_FITS}:fit_cox",
        fit_with_keep=f"{_FITS}:fit_cox",
        fit_parameters=("l1_ratio", "n_iter", "tol"),
        shortcut=f"{_SHORTCUTS}.cox:sorted_sums",
        title="a Cox model",
        takes_weights=True,
        takes_late_entry=True,
        takes_strata=True,
    ),
    preprocess=SCALED,
    gives_log_hazard=True,
    title="Cox regression",
    complexity=1,
)

FOREST = _variant(
    "sksurv.ensemble:RandomSurvivalForest",
    _TREE
    | {
        "n_estimators": Parameter(100, whole(1), "The number of trees.", "low"),
        "max_features": TREE["max_features"].defaulting_to("sqrt"),
        "min_samples_split": replace(TREE["min_samples_split"], default=6, accepts=whole(2) | number(above=0, below=1)),
        "min_samples_leaf": replace(TREE["min_samples_leaf"], default=3, accepts=whole(1) | number(above=0, most=0.5)),
        "bootstrap": Parameter(True, BOOLEAN, "Whether each tree sees a resample of the rows."),
    },
    {"min_samples_leaf": [20, 5]},
    fit_with="doubleloop.portable.survival_forest:fit_forest",
    shortcut=f"{_SHORTCUTS}.forest:one_forest",
    quick_fit=f"{_SHORTCUTS}.forest:quick_fit",
)

BOOSTING = _variant(
    "sksurv.ensemble:GradientBoostingSurvivalAnalysis",
    _TREE
    | {
        "n_estimators": Parameter(100, whole(1), "The number of boosting rounds.", "low"),
        "learning_rate": Parameter(0.1, POSITIVE, "How much each tree contributes.", "low"),
        "max_depth": TREE["max_depth"].defaulting_to(3),
        "min_samples_split": TREE["min_samples_split"],
        "min_samples_leaf": TREE["min_samples_leaf"],
        "subsample": Parameter(1.0, FRACTION, "The share of the rows that each tree sees."),
    },
    {"max_depth": [1, 3], "n_estimators": [30, 100]},
    fit_with="doubleloop.portable.survival_boosting:fit_boosting",
    shortcut=f"{_SHORTCUTS}.boosting:staged_boosting",
    quick_fit=f"{_SHORTCUTS}.boosting:quick_fit",
)

SVM = _variant(
    "sksurv.svm:FastSurvivalSVM",
    {
        "alpha": Parameter(1, POSITIVE, "The cost of a pair in the wrong order. Larger fits more closely.", "low"),
        "max_iter": MAX_ITER.defaulting_to(20),
        "random_state": RANDOM_STATE,
    },
    {"alpha": [1e-5, 1e-4, 1e-3, 0.01]},
    fit_with=f"{_FITS}:fit_svm",
    shortcut=f"{_SHORTCUTS}.ranking_svm:counted_pairs",
    has_reversed_coefficients=True,
)

DUMMY = _variant(
    "sksurv.tree:SurvivalTree",
    {},
    fit_with=f"{_FITS}:fit_kaplan_meier",
    title="the Kaplan-Meier curve",
    takes_late_entry=True,
)
