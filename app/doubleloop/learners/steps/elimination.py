"""Recursive feature elimination."""

from pkgutil import resolve_name

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import NULL, Parameter, number, one_of, whole
from doubleloop.spec.base import Params
from doubleloop.tasks.problem import Problem

# What may rank the columns, each with scikit-learn's defaults.
_OF_CLASSES = {
    "logistic_regression": "linear_model:LogisticRegression",
    "linear_svm": "svm:LinearSVC",
    "ridge": "linear_model:RidgeClassifier",
    "random_forest": "ensemble:RandomForestClassifier",
}
_OF_NUMBERS = {"ridge": "linear_model:Ridge", "random_forest": "ensemble:RandomForestRegressor"}
_SIZE = whole(1) | number(above=0, below=1)


def _variant(rankers: dict[str, str]) -> Variant:
    return Variant(
        "sklearn.feature_selection:RFE",
        {
            "n_features_to_select": Parameter(
                None, _SIZE | NULL, "The columns kept, or their share. Null: half.", "low"
            ),
            "step": Parameter(
                1, _SIZE, "The columns dropped at a time, or their share of all. 0.05 suits wide tables."
            ),
            "estimator": Parameter(next(iter(rankers)), one_of(*rankers), "The model that ranks the columns."),
        },
    )


def _with_ranker(params: Params, problem: Problem, seed: int) -> Params:
    path = (_OF_CLASSES if problem.classes else _OF_NUMBERS)[params["estimator"]]
    return params | {"estimator": resolve_name(f"sklearn.{path}")(random_state=seed)}


def _why_unsuitable(params: Params, problem: Problem) -> str | None:
    if problem.labels and params["estimator"] not in _OF_NUMBERS:
        return f'{params["estimator"]} cannot rank columns for several labels. Set estimator to "ridge".'
    return None


RFE = Learner(
    "Recursive feature elimination: fit a model, drop the columns that it needs least, and repeat.",
    _variant(_OF_CLASSES),
    _variant(_OF_NUMBERS),
    aliases={"k": "n_features_to_select"},
    shortcut="doubleloop_worker.training.shortcuts.elimination:one_elimination",
    why_unsuitable=_why_unsuitable,
    step_arguments=_with_ranker,
)
