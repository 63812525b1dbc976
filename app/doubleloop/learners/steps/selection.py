"""Steps that keep some of the columns."""

from functools import partial
from pkgutil import resolve_name

from doubleloop.learners.base import Learner, Variant
from doubleloop.learners.parameters import (
    NOT_NEGATIVE,
    Parameter,
    number,
    one_of,
    whole,
)
from doubleloop.learners.steps.common import transformer
from doubleloop.spec.base import Params
from doubleloop.tasks.problem import Problem

_OWN_SCORES = {"cox_score": "doubleloop.portable.feature_scores:cox_score"}


def _with_score_function(params: Params, problem: Problem, seed: int) -> Params:
    function = resolve_name(_OWN_SCORES.get(params["score_func"], f"sklearn.feature_selection:{params['score_func']}"))
    if params["score_func"].startswith("mutual_info"):
        function = partial(function, random_state=seed)
    return params | {"score_func": problem.task.feature_score(function)}


def _selector(description: str, name: str, **size: Parameter) -> Learner:
    def variant(*scores: str) -> Variant:
        score = Parameter(scores[0], one_of(*scores), "How a column is scored against the target.")
        return Variant(f"sklearn.feature_selection:{name}", size | {"score_func": score})

    return Learner(
        description,
        variant("f_classif", "mutual_info_classif", "chi2"),
        variant("f_regression", "mutual_info_regression"),
        survival=variant("cox_score"),
        shortcut="doubleloop_worker.training.shortcuts.selection:one_scoring",
        step_arguments=_with_score_function,
    )


VARIANCE_THRESHOLD = transformer(
    "Drop columns that hardly vary.",
    "feature_selection:VarianceThreshold",
    threshold=Parameter(0.0, NOT_NEGATIVE, "A column is kept if its variance is above this.", "high"),
)

SELECT_K_BEST = _selector(
    "Keep the k columns that tell most about the target.",
    "SelectKBest",
    k=Parameter(10, whole(1) | one_of("all"), "The number of columns kept.", "low"),
)

SELECT_PERCENTILE = _selector(
    "Keep a share of the columns: those that tell most about the target.",
    "SelectPercentile",
    percentile=Parameter(10, number(above=0, most=100), "The share of the columns kept, in per cent.", "low"),
)
