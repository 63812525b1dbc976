"""Which methods can take a threshold, and an experiment's one threshold for all that can."""

from collections.abc import Iterator, Sequence

from doubleloop.errors import Fault, Invalid
from doubleloop.learners import catalogue
from doubleloop.learners.spec import Calibration, Threshold
from doubleloop.methods.members import member_positions
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.tasks import METRICS
from doubleloop.tasks.metrics.base import Metric
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import why_unsuitable

_NEEDS_POSITIVE = "This threshold needs to know which class is positive. Name it in the dataset's positive."


def check_shared_threshold(threshold: Threshold, problems: Sequence[Problem]) -> None:
    """Raises Invalid unless the threshold can be given to all the methods on these problems."""
    if not threshold.purpose:
        raise Invalid.at("threshold", "Give a risk, a sensitivity or a specificity here; or a metric in each method.")
    if not all(problem.is_binary for problem in problems):
        raise Invalid.at("threshold", "A threshold is for a target with two classes. Leave it out.")
    if any(problem.positive is None for problem in problems):
        raise Invalid.at("threshold", _NEEDS_POSITIVE)


def with_shared_threshold(method: Method, threshold: Threshold | None) -> Method:
    """The method with the experiment's threshold, unless it has its own, or has no scores of its own to part."""
    learner = catalogue.estimators().get(method.estimator)
    if threshold is None or method.threshold or learner is None or learner.baseline or learner.external:
        return method
    if learner.combines and not catalogue.is_ensemble(method):
        return method
    calibration = method.calibration
    if calibration:
        calibration = calibration.model_copy(update={"probabilities_only": False})
    elif threshold.risk is not None and not learner.probabilities:
        calibration = Calibration()
    return method.model_copy(update={"threshold": threshold, "calibration": calibration})


def threshold_of(method: ResolvedMethod, methods: Sequence[ResolvedMethod]) -> Threshold | None:
    """The rule by which a method decides: its own, or the one that all the members of `best_of` share."""
    if not method.members or catalogue.is_ensemble(method):
        return method.threshold
    first, *others = (methods[position].threshold for position in member_positions(method, methods))
    return first if all(other == first for other in others) else None


def tunes_without_threshold(method: Method, metric: Metric) -> bool:
    """Whether the method's inner fits leave out its threshold, which cannot change the metric that they are for."""
    return bool(method.threshold and method.threshold.purpose) and metric.needs != "predictions"


def threshold_faults(method: Method, problem: Problem, *, has_constant_scores: bool) -> Iterator[Fault]:
    """What keeps the method's threshold from being set on a problem with classes."""
    threshold = method.threshold
    assert threshold is not None
    calibration = method.calibration
    at = ("threshold",)
    if len(problem.classes) != 2:
        yield Fault(at, f"A threshold parts two classes, not {len(problem.classes)}. Leave it out.")
    elif has_constant_scores:
        yield Fault(at, f"{method.estimator} gives every row the same score, which no threshold parts. Leave it out.")
    elif threshold.metric:
        yield from _metric_faults(method, threshold.metric, problem)
    elif problem.positive is None:
        yield Fault(at, _NEEDS_POSITIVE)
    elif calibration and calibration.probabilities_only:
        yield Fault(at, "This threshold is set on the calibrated risks. Leave probabilities_only out.")
    elif threshold.risk is not None and not (calibration or catalogue.estimators()[method.estimator].probabilities):
        yield Fault(at, f"{method.estimator} gives no risks to compare with {threshold.risk:g}. Add calibration.")


def _metric_faults(method: Method, metric: str, problem: Problem) -> Iterator[Fault]:
    at = ("threshold", "metric")
    if method.members:
        yield Fault(at, 'An ensemble takes a risk such as 0.3, or a purpose such as {"sensitivity": 0.9}.')
    elif detail := why_unsuitable(metric, problem):
        yield Fault(at, detail)
    elif METRICS[metric].needs != "predictions":
        yield Fault(at, f"No threshold changes {metric}. Use one such as balanced_accuracy.")
