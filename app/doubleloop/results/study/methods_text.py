"""A paragraph for a paper's methods section, written from what ran."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import filterfalse

from doubleloop.data.table import Table
from doubleloop.errors import quoted
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import changed_params, passes_raw_columns
from doubleloop.learners.spec import Imputation
from doubleloop.methods.spec import Method
from doubleloop.rendering.typeset import in_words
from doubleloop.resampling.base import Resampling
from doubleloop.resampling.splits import SplitFacts
from doubleloop.results.study.block_words import listed_columns, of_blocks, of_keep
from doubleloop.results.study.learner_words import kind_of, steps_of, threshold_in_words
from doubleloop.spec.base import Params
from doubleloop.spec.roles import Roles
from doubleloop.tasks import aggregation
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import as_settings

_IMPUTED = {
    "median": "replaced by the training median",
    "mean": "replaced by the training mean",
    "knn": "replaced by the mean of the 5 nearest training rows",
    "iterative": "imputed once, by chained regressions on the training rows",
    "none": "left to the method itself",
}


def describe_dataset(
    name: str,
    problem: Problem,
    table: Table,
    roles: Roles,
    outer: Resampling,
    splits: Sequence[SplitFacts],
    inner: Resampling | None,
    metric: str,
) -> str:
    """The sentences on one dataset and its splits. `inner` is None where no method was tuned."""
    text = f"The dataset {quoted(name)} has {len(problem.y):,} rows, {len(problem.features):,} predictors and "
    text += problem.task.describe(problem.classes)
    text += f" (positive: {problem.positive_label})" if problem.positive_label else ""
    text += f"; performance was measured by {outer.describe(problem)}"
    text += f" (only splits {', '.join(map(str, outer.only))} were run)" if outer.only else ""
    text += (
        f", and hyperparameters were chosen by {metric} within each training set, by {inner.describe(problem)}. "
        if inner
        else ". "
    )
    if problem.origins:
        text += f"The rows of each of its {len(problem.origins.levels)} origins ({roles.origin}) "
        text += "were kept on one side of every split and fold. "
    if problem.aggregate:
        text += "Models were fitted to rows, but origins were scored, in tuning too: "
        text += f"each origin was given {aggregation.describe(problem)}. "
    text += outer.describe_splits(problem, table, splits)
    distinct = len({facts.same_as for facts in splits})
    if distinct < len(splits):
        text += f"Only {distinct} of the {len(splits)} splits were distinct. "
    if roles.row_weight:
        text += f"Rows were weighted by {roles.row_weight} in fitting the estimator (but not the preprocessing), in "
        text += "tuning, in scoring and in the statistics, where the weights were taken as sampling weights. "
    if blocks := of_blocks(problem):
        text += f"{blocks} "
    return text + problem.task.describe_problem(problem)


def describe_encoding(methods: Sequence[Method], problems: Sequence[Problem]) -> str:
    """The sentences on missing numbers and on categories, naming the methods where they differ."""
    methods = [method for method in methods if not method.members]
    text = ""
    if any(column.missing for problem in problems for column in problem.numeric):
        text += _by_method(methods, of_gaps)
    if any(problem.categorical for problem in problems):
        text += _by_method(methods, _of_categories)
    return text


def _by_method(methods: Sequence[Method], describe: Callable[[Method], str]) -> str:
    """A sentence for each distinct description of the trained methods, which names those that it is of unless all."""
    names_by_description = defaultdict(list)
    for method in filterfalse(catalogue.is_external, methods):
        names_by_description[describe(method)].append(method.name or "")
    return "".join(
        f"{description}. " if len(names) == len(methods) else f"{description} for {in_words(names)}. "
        for description, names in names_by_description.items()
    )


def of_gaps(method: Method) -> str:
    """A sentence, without its full stop, on what the method does with missing numbers."""
    impute = method.impute or Imputation()
    marked = "marked by indicators and " if impute.indicator else ""
    return f"Missing numbers were {marked}{_IMPUTED[impute.strategy]}"


def _of_categories(method: Method) -> str:
    is_native = catalogue.is_installed(method) and passes_raw_columns(method)
    return f"Categories were {'handled natively' if is_native else 'one-hot encoded'}"


def describe_method(method: Method, problem: Problem, seed: int, subject: str) -> str:
    """The sentences on one method's estimator, preprocessing and tuning, which begin with `subject`."""
    component = catalogue.estimators().get(method.estimator)
    changed = changed_params(component, method.params, [problem.task], seed)
    if catalogue.is_external(method):
        name = f"{subject} ({as_settings(changed)})" if changed else subject
        return (
            f"{name} was external: it was trained elsewhere, and "
            "its predictions for the test rows of the same splits were scored here. How it was trained and tuned "
            "could not be checked. "
        )
    if method.members:
        return _describe_combination(method, problem, subject)
    text = f"{subject} was {kind_of(method, problem.task)}"
    if changed:
        text += f", with {as_settings(changed)}"
    if problem.labels and component and not component.native_multilabel:
        text += ", one for each label"
    text += f", on only {in_words(listed_columns(method))}" if method.features else ""
    text += f", with a baseline hazard for each value of {method.strata}" if method.strata else ""
    if method.confounds:
        text += (
            f", with {in_words(method.confounds)} regressed out of the features by least squares on the training rows"
        )
    if method.preprocess:
        text += f", after the predictors were {' and then '.join(steps_of(method))}"
        text += "".join(f" ({as_settings(item)})" for item in _changed_in_steps(method, problem, seed) if item)
    if tuner := method.tuner():
        text += f", tuned {tuner.describe(seed)}"
    if method.select != "best":
        text += ", taking the simplest candidate within one standard error of the best"
    if method.calibration:
        text += f", with {method.calibration.method} calibration"
        if method.calibration.probabilities_only:
            text += " of its probabilities only (classes and ranking were those of the uncalibrated model)"
    text += f", with a decision threshold {threshold_in_words(method.threshold)}" if method.threshold else ""
    if problem.aggregate and (method.calibration or method.threshold):
        text += " (fitted to single rows)"
    if method.scale_target and "scale_target" in problem.task.method_options:
        text += ", on a standardised target"
    kept = of_keep(method, problem.task)
    return f"{text}. {kept} " if kept else f"{text}. "


def _changed_in_steps(method: Method, problem: Problem, seed: int) -> list[Params]:
    steps = catalogue.steps()
    return [changed_params(steps.get(item.step), item.params, [problem.task], seed) for item in method.preprocess or ()]


def _describe_combination(method: Method, problem: Problem, subject: str) -> str:
    members = in_words(method.members or ())
    if not catalogue.is_ensemble(method):
        return (
            f"{subject} took, within each training set, whichever of {members} had the best inner score, so that "
            "the choice of method was itself validated. "
        )
    return (
        f"{subject} was a super learner (van der Laan et al., 2007): a weighted mean of the "
        f"{'probabilities' if problem.classes else 'predictions'} of {members}, with non-negative weights that summed "
        "to 1, fitted by least squares to their out-of-fold predictions within each training set. "
    ) + (f"Its threshold was {threshold_in_words(method.threshold)}. " if method.threshold else "")


def describe_fitting(methods: Sequence[Method], failed: int, *, has_origins: bool) -> str:
    """What holds for the fits of all the methods."""
    here = " done here" if any(map(catalogue.is_external, methods)) else ""
    text = "Settings that are not named had their defaults. "
    text += f"All preprocessing{here} was fitted on training rows only, and every method had the same splits. "
    if any(each.calibration or (each.threshold and each.threshold.is_learned) for each in methods):
        text += "Calibrations and thresholds were fitted on stratified folds of each fit's training rows"
        text += ", with whole origins in each. " if has_origins else ". "
    if failed:
        text += f"{failed} fits failed, and are left out. "
    return text
