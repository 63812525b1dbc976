"""The methods that are made of an experiment's other methods."""

from doubleloop.learners.base import Learner, Variant
from doubleloop.spec.base import Params
from doubleloop.tasks.problem import Problem

_NOT_FITTED = Variant("", {}, takes_weights=True)


def _why_not_averaged(params: Params, problem: Problem) -> str | None:
    if problem.aggregate != "vote":
        return None
    return 'An ensemble averages probabilities, and has no votes to count. Set aggregate to "mean", or use best_of.'


BEST_OF = Learner(
    "On each split, the other method with the best inner score.",
    _NOT_FITTED,
    _NOT_FITTED,
    survival=_NOT_FITTED,
    takes_raw_columns=True,
    combines=True,
    title="best of all",
    complexity=7,
)

ENSEMBLE = Learner(
    "A weighted mean of the other methods, with weights from their out-of-fold predictions: the super learner.",
    _NOT_FITTED,
    _NOT_FITTED,
    why_not_for={
        "survival": "The risk scores of survival models share no scale, so they cannot be averaged. Use best_of.",
        "multilabel": "An ensemble is for one target, and here there are several labels. Use best_of.",
    },
    why_unsuitable=_why_not_averaged,
    takes_raw_columns=True,
    combines=True,
    title="ensemble",
    complexity=8,
)
