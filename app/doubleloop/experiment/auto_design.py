"""How the preset "auto" measures a table and divides its rows, where the spec does not say."""

from collections.abc import Iterator

import numpy as np

from doubleloop.inference.independence import has_large_origins
from doubleloop.methods.effort import Effort
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splitters import outer_splits
from doubleloop.spec.base import TaskName
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import why_unsuitable

# By task, a measure that rewards honest predictions. Several labels have none of probabilities.
TUNING_METRICS: dict[TaskName, str] = {
    "classification": "brier_score",
    "regression": "mean_squared_error",
    "multilabel": "hamming_loss",
    "survival": "integrated_brier_score",
}

_MANY_FOLDS = 10
_FEW_FOLDS = 5
# Past this, a further tenth of the rows teaches a model too little to be worth twice the fits.
_MOST_ROWS_FOR_MANY_FOLDS = 500
_FEW_CLINICS = range(2, 11)
_FEWEST_FOLDS = 3
_REPEATS = 3
_HELD_OUT = 0.2
# By `_evidence`: from here on a fifth of the rows gives a rough score, which is enough for a budget that is short;
_ENOUGH_FOR_A_ROUGH_HOLDOUT = 2000
# three inner folds choose as well as five;
_ENOUGH_FOR_FEWEST_FOLDS = 5000
# two hold-outs give a close score, and one a sound choice;
_ENOUGH_FOR_TWO_HOLDOUTS = 10_000
# and one hold-out gives a close score.
_ENOUGH_FOR_ONE_HOLDOUT = 50_000
# A score is no surer than the cases of the scarcest class allow, however many other rows there are.
_ROWS_A_CASE = 20


def answer_metric(problem: Problem) -> str:
    """The measure that a researcher reads."""
    if problem.row_classes is not None:
        return "roc_auc" if problem.is_binary else "roc_auc_ovr"
    if problem.labels:
        counts = problem.class_counts()
        has_rare_label = min(counts.min(), len(problem.y) - counts.max()) < 2 * _MANY_FOLDS
        return "f1_micro" if has_rare_label else "roc_auc"
    return problem.task.default_metric


def auto_metrics(problem: Problem) -> list[str]:
    """The measure to tune on, if the problem allows it, and the one to read."""
    tuning = TUNING_METRICS[problem.task.name]
    return [answer_metric(problem)] if why_unsuitable(tuning, problem) else [tuning, answer_metric(problem)]


def outer_loops(problem: Problem, seed: int, effort: Effort = Effort.USUAL) -> Iterator[SplitSpec]:
    """Outer loops, from the best at this effort down to the last resort."""
    if _has_few_clinics(problem):
        yield SplitSpec(kind="leave_one_origin_out")
    units = problem.independent_count()
    usual = _folds(problem)
    evidence = _evidence(problem)
    if holdouts := _holdouts(evidence, effort):
        yield SplitSpec(kind="holdout", repeats=holdouts, test_fraction=_HELD_OUT, stratify=True)
    if effort == Effort.QUICK and usual > _FEWEST_FOLDS:
        yield SplitSpec(kind="kfold", folds=_FEWEST_FOLDS, stratify=True)
    if effort == Effort.THOROUGH and evidence < _ENOUGH_FOR_A_ROUGH_HOLDOUT and units > _MANY_FOLDS:
        yield SplitSpec(kind="kfold", folds=usual, repeats=_REPEATS, stratify=True)
    # More folds leave more to train on, and fewer are easier to balance.
    for folds in dict.fromkeys([usual, *range(usual + 1, _MANY_FOLDS + 1), *range(usual - 1, 1, -1)]):
        if folds <= units:
            yield SplitSpec(kind="kfold", folds=folds, stratify=True)
    if problem.row_classes is not None and units >= 2:
        # A class of one row or origin cannot be both trained on and tested.
        spec = SplitSpec(kind="kfold", folds=min(units, _FEW_FOLDS), stratify=True)
        splits = enumerate(outer_splits(problem, spec, seed))
        if only := [split for split, (train, _) in splits if np.count_nonzero(problem.class_counts(train)) > 1]:
            yield spec.model_copy(update={"only": only})


def inner_loop(problem: Problem, effort: Effort) -> SplitSpec | None:
    """An inner loop that is cheaper than the default, where the rows or the budget call for one."""
    evidence = _evidence(problem)
    is_quick = effort == Effort.QUICK
    if evidence >= (_ENOUGH_FOR_A_ROUGH_HOLDOUT if is_quick else _ENOUGH_FOR_TWO_HOLDOUTS):
        return SplitSpec(kind="holdout", repeats=1, test_fraction=_HELD_OUT)
    if evidence >= _ENOUGH_FOR_FEWEST_FOLDS or (is_quick and evidence >= _ROWS_A_CASE * _FEW_FOLDS):
        return SplitSpec(kind="kfold", folds=_FEWEST_FOLDS)
    return None


def _evidence(problem: Problem) -> int:
    """The rows, or the origins, that a score rests on; or fewer, if a class or the event is rare."""
    cases = problem.independent_class_counts().tolist()
    if problem.times is not None:
        cases = [problem.event_count or 0]
    return int(min([problem.independent_count(), *(_ROWS_A_CASE * count for count in cases)]))


def _holdouts(evidence: int, effort: Effort) -> int:
    """How many hold-outs are enough at this effort, or 0 if every row should be tested."""
    if effort == Effort.QUICK:
        return 1 if evidence >= _ENOUGH_FOR_A_ROUGH_HOLDOUT else 0
    if effort > Effort.USUAL or evidence < _ENOUGH_FOR_TWO_HOLDOUTS:
        return 0
    return 1 if evidence >= _ENOUGH_FOR_ONE_HOLDOUT else 2


def _has_few_clinics(problem: Problem) -> bool:
    """Whether there are a few large origins, each of which can be scored by itself."""
    if problem.groups is None or problem.aggregate or problem.independent_count() not in _FEW_CLINICS:
        return False
    of_origins = (np.flatnonzero(problem.groups == code) for code in np.unique(problem.groups))
    lacks_a_class = problem.row_classes is not None and not all(problem.class_counts(rows).all() for rows in of_origins)
    return has_large_origins(problem) and not lacks_a_class


def _folds(problem: Problem) -> int:
    """Ten for a small table if each can hold every class, and else five; but few enough for each to be scored."""
    if problem.row_classes is not None:
        counts = np.sort(problem.independent_class_counts())
        scarcest = int(counts[0])
        most = int(counts[-2])
    elif problem.times is not None:
        events = problem.event_count or 0
        scarcest = events // _FEW_FOLDS
        most = events // 2
    else:
        scarcest = len(problem.y) // _FEW_FOLDS
        most = len(problem.y) // 3
    is_small = len(problem.y) <= _MOST_ROWS_FOR_MANY_FOLDS
    folds = _MANY_FOLDS if is_small and scarcest >= _MANY_FOLDS else _FEW_FOLDS
    return max(min(folds, most, problem.independent_count()), 2)
