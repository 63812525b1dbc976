"""The checks that every estimator must pass, built in or plugged in, so that none loses for the wrong reason.

Each fits a method on samples that differ in something that must not matter, or that must, and compares its answers.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sklearn.metrics import roc_auc_score

from doubleloop.arrays import Array
from doubleloop.errors import Invalid, unknown
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import variant_for
from doubleloop.methods.abilities import takes_weights
from doubleloop.methods.check_samples import Answers, Sample, answers_of, linear_sample, sample_with
from doubleloop.methods.defaults import default_method
from doubleloop.methods.spec import Method
from doubleloop.spec.base import Params
from doubleloop.tasks import TASKS
from doubleloop.tasks.base import Task

# Answers agree if they differ by less than this share of their spread, on average. Solvers stop short of exactness.
_TOLERANCE = 0.01


class _Failed(Exception):
    """The estimator does not pass. The message says what was seen."""


class _Skipped(Exception):
    """The check does not apply. The message says why."""


def check_class_names(method: Method, task: Task) -> None:
    """The classes' names, which decide their codes, do not change the answers."""
    sample = linear_sample(task, classes=3)
    if sample.problem().row_classes is None:
        raise _Skipped("The rows have no single class.")
    last_absent = answers_of(method, replace(sample, classes=4))
    first_absent = answers_of(method, replace(sample, y=sample.y + 1, classes=4))
    change = "The name of a class that training lacks"
    _require_same(last_absent.scores[:, :3], first_absent.scores[:, 1:], change)
    _require_same(last_absent.predicted, first_absent.predicted - 1, change)
    # Another order may give a class other random numbers and break a tie the other way, so a few rows may change.
    reversed_order = answers_of(method, replace(sample, y=2 - sample.y))
    changed = np.mean(2 - reversed_order.predicted != last_absent.predicted)
    if changed > 0.1:
        raise _Failed(f"Reversing the order of the classes changed {changed:.0%} of the predictions.")


def check_target_units(method: Method, task: Task) -> None:
    """A target or a time in far larger or smaller units gives the same answers, in those units."""
    sample = linear_sample(task)
    if sample.classes:
        raise _Skipped("Classes have no units.")
    expected = answers_of(method, sample)
    # Powers of 2 round nothing, so no tie is broken another way.
    for factor in (2.0**-30, 2.0**20):
        change = f"Multiplying the target by {factor:.0e}"
        if sample.problem().times is not None:
            _require_same_answers(expected, answers_of(method, replace(sample, y=sample.y * [1, factor])), change)
        else:
            scaled = answers_of(method, replace(sample, y=sample.y * factor))
            _require_same(expected.predicted, scaled.predicted / factor, change)


def check_shifted_column(method: Method, task: Task) -> None:
    """A constant added to a column, as to a calendar year, does not change the answers."""
    sample = linear_sample(task)
    shift = np.array([2000, 0, 0])
    shifted = replace(sample, x=sample.x + shift, test=sample.test + shift)
    _require_same_answers(answers_of(method, sample), answers_of(method, shifted), "Adding 2000 to a column")


def check_shifted_column_without_steps(method: Method, task: Task) -> None:
    """A constant added to a column does not change the answers even without the estimator's usual steps."""
    if not catalogue.estimators()[method.estimator].preprocess:
        raise _Skipped("It has no usual steps.")
    check_shifted_column(method.model_copy(update={"preprocess": []}), task)


def check_category(method: Method, task: Task) -> None:
    """The estimator uses a category of five levels that decides the target, in 150 rows."""
    if catalogue.estimators()[method.estimator].baseline:
        raise _Skipped("A baseline ignores the features.")
    random = np.random.RandomState(0)
    level = np.arange(250) % 5
    is_high = np.isin(level, [1, 3])
    x = np.column_stack([random.normal(size=250), level])
    sample = sample_with(task, x[:150], np.where(is_high[:150], 1.0, -1.0), x[150:])
    if sample.classes:
        sample = replace(sample, y=np.resize(is_high[:150], sample.y.T.shape).T.astype(np.intp))
    auc = roc_auc_score(is_high[150:], answers_of(method, replace(sample, levels=5)).scores[:, -1])
    if auc < 0.95:
        raise _Failed(f"A category decides the target, and its answers part the levels with an AUC of {auc:.2f}.")


def check_row_weights(method: Method, task: Task) -> None:
    """A row that weighs 6 counts much as 6 copies of it do, unless the estimator refuses weights."""
    if not takes_weights(variant_for(catalogue.estimators()[method.estimator], task)):
        raise _Skipped("It takes no row weights, and is refused where a dataset has them.")
    sample = _case_control_sample(task)
    assert sample.weights is not None
    copies = np.repeat(np.arange(len(sample.y)), sample.weights.astype(int))
    expected = answers_of(method, sample.take(copies)).scores
    without = _distance(expected, answers_of(method, replace(sample, weights=None)).scores)
    weighted = _distance(expected, answers_of(method, sample).scores)
    # Sizes of leaves and batches count rows, so the two need not be equal.
    if not weighted <= without / 3:
        raise _Failed(
            f"Its answers are {weighted:.2g} from those for copies of the rows, and {without:.2g} without the weights."
        )


def check_balanced(method: Method, task: Task) -> None:
    """`"class_weight": "balanced"` gives every class the same total weight, with or without row weights."""
    variant = variant_for(catalogue.estimators()[method.estimator], task)
    parameter = variant.parameters.get("class_weight")
    sample = linear_sample(task, classes=3)
    if not (sample.classes and parameter and parameter.accepts.holds("balanced") and takes_weights(variant)):
        raise _Skipped("It does not take both class_weight and row weights.")
    balanced = method.model_copy(update={"params": method.params | {"class_weight": "balanced"}})
    classes = sample.y
    if sample.problem().labels:
        # One model for all labels multiplies their weights, so the second is to need none.
        classes = sample.y[:, 0]
        sample = replace(sample, y=np.column_stack([classes, classes]))
        if catalogue.estimators()[method.estimator].native_multilabel:
            sample.y[:, 1] = _halving(classes)
    for weights in (None, np.where(classes == 0, 4.0, 0.5)):
        totals = np.bincount(classes, weights)
        by_hand = (totals.sum() / (len(totals) * totals))[classes] * (1 if weights is None else weights)
        _require_same_answers(
            answers_of(method, replace(sample, weights=by_hand)),
            answers_of(balanced, replace(sample, weights=weights)),
            f'"balanced" in place of equal totals, {"without" if weights is None else "with"} row weights,',
        )


def check_time_zero(method: Method, task: Task) -> None:
    """An event at the time 0 is as any other first event."""
    sample = linear_sample(task)
    if sample.problem().times is None:
        raise _Skipped("The target has no times.")
    first = sample.y[:, 1].argmin()
    sample.y[first, 0] = 1
    expected = answers_of(method, sample)
    sample.y[first, 1] = 0
    _require_same_answers(expected, answers_of(method, sample), "Moving the first event to the time 0")


CHECKS: dict[str, Callable[[Method, Task], None]] = {
    "class_names": check_class_names,
    "target_units": check_target_units,
    "shifted_column": check_shifted_column,
    "shifted_column_without_steps": check_shifted_column_without_steps,
    "category": check_category,
    "row_weights": check_row_weights,
    "balanced": check_balanced,
    "time_zero": check_time_zero,
}

Status = Literal["passed", "failed", "skipped", "exempt"]


@dataclass(frozen=True)
class CheckResult:
    """How an estimator did in one check for one task, and why unless it passed."""

    task: str
    check: str
    status: Status
    reason: str = ""


def check_estimator(name: str, params: Params | None = None, *, task: str | None = None) -> list[CheckResult]:
    """Run every check on an installed estimator, for one task or for all that it can do.

    It is fitted with its defaults, or with `params` over them. Raises AssertionError if any check fails.
    """
    if name not in catalogue.estimators():
        raise Invalid.at("estimator", unknown("estimator", name, catalogue.estimators()))
    learner = catalogue.estimators()[name]
    tasks = [known for known in TASKS.values() if learner.variant(known) and task in (None, known.name)]
    if learner.external or learner.combines or not tasks:
        raise Invalid.at("estimator", f"{name} is not fitted here for {task or 'any task'}, so it cannot be checked.")
    method = Method.model_validate(default_method(name) | {"grid": None, "params": params or {}})
    results = [_run(check, method, checked) for checked in tasks for check in CHECKS]
    failures = [f"{result.task}, {result.check}: {result.reason}" for result in results if result.status == "failed"]
    if failures:
        raise AssertionError("\n".join([f"{name} fails {len(failures)} of its checks.", *failures]))
    return results


def _run(check: str, method: Method, task: Task) -> CheckResult:
    exemption = variant_for(catalogue.estimators()[method.estimator], task).exempt.get(check)
    try:
        CHECKS[check](method, task)
    except _Skipped as skip:
        return CheckResult(task.name, check, "skipped", str(skip))
    except _Failed as failure:
        if exemption:
            return CheckResult(task.name, check, "exempt", exemption)
        return CheckResult(task.name, check, "failed", str(failure))
    except Invalid:
        raise
    except Exception as error:
        # No exemption covers an error.
        return CheckResult(task.name, check, "failed", f"{type(error).__name__}: {error}")
    return CheckResult(task.name, check, "passed")


def _case_control_sample(task: Task) -> Sample:
    """Rows with a low outcome weigh 6. Each row has many like it, so that even a deep tree must average them."""
    random = np.random.RandomState(0)
    x = random.randint(0, 2, (400, 2)).astype(float)
    outcome = x @ [1, 0.5] + random.normal(size=400)
    sample = sample_with(task, x, outcome, x[:40])
    return replace(sample, weights=np.where(outcome <= np.quantile(outcome, 0.6), 6.0, 1.0))


def _halving(classes: Array) -> Array:
    """A label that every other row of each class has."""
    label = np.zeros_like(classes)
    for code in np.unique(classes):
        label[np.flatnonzero(classes == code)[::2]] = 1
    return label


def _distance(expected: Array, answers: Array) -> float:
    return float(np.abs(answers - expected).mean())


def _require_same(expected: Array, answers: Array, change: str) -> None:
    distance = _distance(expected, answers)
    spread = float(expected.std(axis=0).mean())
    # The last term is for a baseline, whose answers have no spread.
    if not distance <= _TOLERANCE * spread + 1e-9 * np.abs(expected).mean():
        raise _Failed(f"{change} moved its answers by {distance:.2g} on average, where their spread is {spread:.2g}.")


def _require_same_answers(expected: Answers, answers: Answers, change: str) -> None:
    _require_same(expected.scores, answers.scores, change)
    if expected.predicted.dtype.kind == "f":
        _require_same(expected.predicted, answers.predicted, change)
