"""A paragraph for a paper's methods section, written from what ran."""

from collections.abc import Mapping, Sequence

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import changed_params, variant_for
from doubleloop.methods.spec import Method
from doubleloop.resampling.plan import SplitFacts
from doubleloop.resampling.spec import SplitSpec
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import as_settings


def _loop(spec: SplitSpec, problem: Problem) -> str:
    stratified, repeats = "stratified " * bool(spec.stratify), spec.repeats or 1
    share = "nominally " * bool(problem.origins) + f"{100 * (spec.test_fraction or 0):g}%"
    return {
        "holdout": f"{repeats} {stratified}random hold-out{'s' * (repeats > 1)} of {share} of the rows",
        "kfold": f"{stratified}{spec.folds}-fold cross-validation" + f", repeated {repeats} times" * (repeats > 1),
        "leave_one_origin_out": "leaving out one origin at a time",
        "leave_one_out": "leaving out one row at a time",
        "predefined": "predefined splits",
    }[spec.kind or "holdout"] + (f" (only splits {', '.join(map(str, spec.only))} were run)" if spec.only else "")


def _as_reached(outer: SplitSpec, splits: Sequence[SplitFacts], *, grouped: bool) -> str:
    """Where whole origins, or few rows, kept the splits from being as they were asked for."""
    shares = [round(100 * facts.test_rows / (facts.train_rows + facts.test_rows)) for facts in splits]
    span = " to ".join(f"{share}%" for share in dict.fromkeys([min(shares), max(shares)]))
    text = f"With origins kept whole, the test sets held {span} of the rows. " * (grouped and outer.kind == "holdout")
    distinct = len({facts.same_as for facts in splits})
    return text + f"Only {distinct} of the {len(splits)} splits were distinct. " * (distinct < len(splits))


def describe_dataset(
    name: str,
    problem: Problem,
    origin: str | None,
    outer: SplitSpec,
    splits: Sequence[SplitFacts],
    inner: SplitSpec | None,
    metric: str,
) -> str:
    """`inner` is None where no method was tuned."""
    text = f"{name} has {len(problem.y):,} rows, {len(problem.features):,} features and "
    text += problem.task.describe(problem.classes)
    text += f" (positive: {problem.positive_label})" if problem.positive_label else ""
    text += f"; performance was measured by {_loop(outer, problem)}"
    text += (
        f", and hyperparameters were chosen by {metric} within each training set, by {_loop(inner, problem)}. "
        if inner
        else ". "
    )
    if problem.origins:
        text += f"The rows of each of its {len(problem.origins.levels)} origins ({origin}) "
        text += "were kept on one side of every split and fold. "
    text += _as_reached(outer, splits, grouped=problem.origins is not None)
    if any(column.missing for column in problem.features if column.type == "numeric"):
        text += "Missing numbers were replaced by the training median. "
    return text + "Categories were one-hot encoded. " * any(column.type != "numeric" for column in problem.features)


def describe_method(method: Method, problem: Problem, seed: int) -> str:
    component = catalogue.estimators().get(method.estimator)
    changed = changed_params(component, method.params, [problem.task], seed)
    kind = variant_for(component, problem.task).path.partition(":")[2] if component else method.estimator
    text = f"{method.name} was {kind} with {as_settings(changed) or 'default settings'}"
    if problem.task.has_several_targets and component and not component.native_multilabel:
        text += ", one for each label"
    if method.preprocess:
        text += f", after {' and '.join(f'{item.step} ({as_settings(item.params)})' for item in method.preprocess)}"
    if tuner := method.tuner():
        text += f", tuned {tuner.describe(seed)}"
    text += ", taking the simplest candidate within one standard error of the best" * (method.select != "best")
    if method.calibration:
        text += f", with {method.calibration.method} calibration"
        if method.calibration.probabilities_only:
            text += " of its probabilities only (classes and ranking were those of the uncalibrated model)"
    text += f", with a decision threshold tuned for {method.threshold.metric}" if method.threshold else ""
    return text + ", on a standardised target" * (method.scale_target and problem.task.has_units) + ". "


def describe_analysis(seed: int, versions: Mapping[str, str], failed_cells: int) -> str:
    libraries = ", ".join(f"{name} {version}" for name, version in versions.items() if name != "training_code")
    return (
        "All preprocessing was fitted on training rows only, and every method had the same splits. "
        + f"{failed_cells} cells failed, and are left out. " * bool(failed_cells)
        + "Intervals and paired t-tests use the variance correction of Nadeau and Bengio (2003), and p-values are "
        f"adjusted by Holm's method within each dataset and metric. The seed was {seed}"
        + (f", and the software was {libraries}." if libraries else ".")
    )
