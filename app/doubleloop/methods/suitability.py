"""Check that the metrics and the methods of a spec suit a problem."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from doubleloop.data.lines import Lines
from doubleloop.errors import Fault, Invalid, Path, listed, quoted, unknown
from doubleloop.learners import catalogue
from doubleloop.learners.spec import Threshold
from doubleloop.methods.abilities import ability_faults, resampling_notices, units_notices
from doubleloop.methods.keeping import spares_kept
from doubleloop.methods.spec import Method
from doubleloop.methods.thresholds import threshold_faults, tunes_without_threshold
from doubleloop.resampling.plan import OuterPlan
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_among, label_of
from doubleloop.tasks import METRICS
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import needs_positive, why_undefined

_FEWEST_ROWS_A_KEPT_COLUMN = 10


def check_trainable(problem: Problem, lines: Lines) -> None:
    """Raises Invalid if the problem has no rows, one class, no features, or an infinite feature."""
    if len(problem.y) == 0:
        raise Invalid.at("target", "The target is empty in every row. Name another column.")
    if problem.row_classes is not None and len(problem.classes) < 2:
        raise Invalid.at("target", f"The target has only the class {listed(problem.classes)}. Name another column.")
    if not problem.features:
        raise Invalid.at("exclude", "No column is left as a feature. Exclude fewer, or upload again with types.")
    for column in problem.features:
        if column.first_infinite_row is not None:
            raise Invalid.at(
                "exclude",
                f"The column {quoted(column.name)} is infinite in {lines.place([column.first_infinite_row])}. Exclude "
                'it, or upload again with missing={"*": ["inf", "-inf"]}.',
            )


def check_tunable_on_single_rows(metric: str, problem: Problem) -> None:
    """Raises Invalid if the metric is undefined on an inner fold of one row."""
    firsts = np.unique(problem.y, axis=0, return_index=True)[1][:100]
    if all(why_undefined(metric, problem, problem.y[[first]]) for first in firsts):
        raise Invalid.at(("inner", "kind"), f'{metric} is undefined on a single row. Tune with "kfold" instead.')


def check_method(
    method: Method, metrics: Sequence[str], problem: Problem, outer: OuterPlan, *, is_member: bool = False
) -> list[Notice]:
    """Raises Invalid if the method does not suit the problem or the metrics; otherwise returns its warnings."""
    faults = [
        *_wrapper_faults(method, metrics[0], problem, outer, has_inner_loop=is_member or method.needs_inner_loop),
        *ability_faults(method, problem),
        *_class_faults(method, problem),
        *_probability_faults(method, metrics, problem),
    ]
    if faults:
        raise Invalid(*faults)
    tuner = method.tuner()
    notices = []
    if tuner:
        first_training_set = outer.splits[outer.chosen[0].split][0]
        notices = tuner.notices(problem.subset(first_training_set))
    notices += resampling_notices(method)
    notices += units_notices(method, problem)
    notices += _limit_notices(method, problem, outer)
    notices += _keep_notices(method, problem, outer)
    wrappers = [name for name in ("calibration", "threshold") if getattr(method, name)]
    if problem.aggregate and wrappers and not method.members:
        message = (
            f"{quoted(method.name)} fits its {' and '.join(wrappers)} to single rows, before they are combined. The "
            "scores are fair, but what suits rows need not be best for origins, whose mean scores are less extreme."
        )
        notices.append(Notice(code="fitted_to_rows", message=message))
    return notices


def _class_faults(method: Method, problem: Problem) -> Iterator[Fault]:
    """The class weights that do not suit the problem, and the parameters that name a class which it lacks."""
    for path, value in _values(method, "class_weight"):
        if detail := _why_unsuitable_weights(value, problem):
            yield Fault(path, detail)
    if problem.row_classes is None:
        return
    for name in catalogue.estimators()[method.estimator].class_parameters:
        for path, value in _values(method, name):
            if value is not None and label_among(str(value), problem.classes) not in problem.classes:
                yield Fault(path, unknown("class", label_of(value), problem.classes))


def _probability_faults(method: Method, metrics: Sequence[str], problem: Problem) -> Iterator[Fault]:
    """The fault of a method that gives no probabilities, where a metric needs them."""
    estimator = catalogue.estimators()[method.estimator]
    cannot_send_curves = estimator.external and problem.times is not None
    if method.calibration or (estimator.probabilities and not cannot_send_curves):
        return
    needy = [name for name in metrics if METRICS[name].needs == "probabilities"]
    if not needy:
        return
    cause = f"{needy[0]} needs probabilities, and {method.estimator} gives none."
    if problem.classes:
        remedy = 'Add "calibration": {"probabilities_only": true}, which changes no other score.'
        yield Fault(("calibration",), f"{cause} {remedy}")
    else:
        yield Fault(("estimator",), f"{cause} Leave one of them out.")


def _limit_notices(method: Method, problem: Problem, outer: OuterPlan) -> Iterator[Notice]:
    """Warnings of values that exceed the number of training rows, or of features."""
    fewest_rows = min(facts.train_rows for facts in outer.chosen)
    # One-hot encoding, indicators, splines and a plug-in's step make more columns.
    widens = any(learner.provider or learner.adds_columns for learner in catalogue.learners_of(method))
    widens |= bool(problem.categorical or (method.impute and method.impute.indicator))
    columns = None if widens else len(problem.features) - len(problem.set_aside)
    for key, limit, what in _limits(method, fewest_rows, columns, len(problem.keep)):
        if too_many := [value for _, value in _values(method, key) if type(value) is int and limit and value > limit]:
            message = f"{key} {listed(too_many)} exceeds the {limit} {what}, so those fits will fail."
            yield Notice(code="impossible_candidates", message=message)


def _keep_notices(method: Method, problem: Problem, outer: OuterPlan) -> Iterator[Notice]:
    """The warning of more unpenalised columns than the rows can bear."""
    rows = min(facts.train_rows for facts in outer.chosen)
    if spares_kept(method, problem.task) and len(problem.keep) * _FEWEST_ROWS_A_KEPT_COLUMN > rows:
        message = (
            f"{len(problem.keep):,} kept columns have no penalty, which is a lot for {rows:,} training rows. A model "
            "of them may fit noise, and a gain over it then means little. Keep fewer."
        )
        yield Notice(code="many_kept_columns", message=message)


def _limits(method: Method, rows: int, features: int | None, kept: int) -> Iterator[tuple[str, int | None, str]]:
    """Each parameter that the data bounds, spelled as in a grid, with its bound and what that counts."""
    steps = {f"{item.step}.": catalogue.steps()[item.step] for item in method.preprocess or ()}
    for prefix, learner in {"": catalogue.estimators()[method.estimator], **steps}.items():
        yield from ((prefix + name, rows, "rows of a training set") for name in learner.at_most_rows)
        seen = features - kept if features and prefix else features
        yield from ((prefix + name, seen, "features") for name in learner.at_most_features)


def _has_constant_scores(method: Method) -> bool:
    constant = catalogue.estimators()[method.estimator].constant_scores
    return any(values.holds(value) for name, values in constant.items() for _, value in _values(method, name))


def _values(method: Method, name: str) -> Iterator[tuple[Path, Any]]:
    """Every value that the method gives a parameter, with its place in the spec. `name` is spelled as in a grid."""
    if name in method.params:
        yield ("params", name), method.params[name]
    step, _, own_name = name.rpartition(".")
    for index, item in enumerate(method.preprocess or ()):
        if item.step == step and own_name in item.params:
            yield ("preprocess", index, "params", own_name), item.params[own_name]
    spaces: list[tuple[Path, dict[str, Any]]] = [(("search", "ranges"), method.search.ranges)] if method.search else []
    for index, grid in enumerate(method.grids()):
        spaces.append((("grid", index) if isinstance(method.grid, list) else ("grid",), grid))
    for path, space in spaces:
        if isinstance(space.get(name), list):
            yield from (((*path, name, index), value) for index, value in enumerate(space[name]))


def _why_unsuitable_weights(value: Any, problem: Problem) -> str | None:
    if value != "inverse_positive" and not isinstance(value, dict):
        return None
    if problem.row_classes is None or (value == "inverse_positive" and len(problem.classes) != 2):
        return f'This class_weight does not suit {len(problem.classes)} classes or labels. Use "balanced".'
    if value == "inverse_positive":
        return needs_positive("inverse_positive", problem) if problem.positive is None else None
    strangers = [label for label in value if label_among(label, problem.classes) not in problem.classes]
    return unknown("class", strangers[0], problem.classes) if strangers else None


def _wrapper_faults(
    method: Method, metric: str, problem: Problem, outer: OuterPlan, *, has_inner_loop: bool
) -> Iterator[Fault]:
    wrappers = {"calibration": method.calibration, "threshold": method.threshold}
    used = {name: wrapper for name, wrapper in wrappers.items() if wrapper}
    has_threshold_folds = bool(method.threshold and method.threshold.is_learned)
    depth = bool(method.calibration) + has_threshold_folds + has_inner_loop
    if has_threshold_folds and has_inner_loop and tunes_without_threshold(method, METRICS[metric]):
        depth -= 1
    for name, wrapper in used.items():
        if name not in problem.task.method_options:
            yield Fault((name,), f"{name} is for classification with one target. Leave it out.")
            continue
        # An ensemble's threshold comes from the inner folds, and a fixed risk from none.
        if method.members or (isinstance(wrapper, Threshold) and not wrapper.is_learned):
            continue
        # The inner loop and each wrapper take at least one origin or row from what the next one can split.
        needed = (wrapper.folds or 2) + depth - 1
        fewest = len(problem.y)
        scarce: set[int] = set()
        unit = "origins" if problem.origins else "rows"
        for facts in outer.chosen:
            training = problem.subset(outer.splits[facts.split][0])
            fewest = min(fewest, training.independent_count())
            scarce.update(np.flatnonzero(training.independent_class_counts() == 1).tolist())
        if scarce and fewest >= needed:
            yield Fault(
                (name,),
                f"{name} needs each class in two or more training {unit}, and some splits have the class "
                f"{listed(problem.classes[code] for code in sorted(scarce))} in one. Merge or remove the class, or "
                f"leave {name} out.",
            )
        if fewest < needed:
            yield Fault(
                (name,),
                f"{name} is fitted on folds of its own, and needs {needed} training {unit} here, but a split has "
                f"{fewest}. Use fewer folds or no grid, or leave {name} out.",
            )
    if method.threshold and "threshold" in problem.task.method_options:
        yield from threshold_faults(method, problem, has_constant_scores=_has_constant_scores(method))
