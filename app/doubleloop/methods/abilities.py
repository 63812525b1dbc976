"""Whether a method's estimator and steps can take a problem's weights, gaps and units, and what resampling costs."""

from collections.abc import Iterator
from inspect import signature
from pkgutil import resolve_name

from doubleloop.errors import Fault, Path, quoted
from doubleloop.learners import catalogue
from doubleloop.learners.base import Variant
from doubleloop.learners.recipes import Recipe, recipe_of, variant_for
from doubleloop.methods.spec import Method
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

# The standard deviations of a target that suit the defaults of an estimator whose penalty is in the target's units.
_LEAST_SPREAD = 0.1
_MOST_SPREAD = 100


def takes_weights(variant: Variant) -> bool:
    """Whether the variant can be fitted with row weights."""
    if variant.takes_weights is not None:
        return variant.takes_weights
    return "sample_weight" in signature(resolve_name(variant.path).fit).parameters


def why_not_followed(name: str, problem: Problem) -> str | None:
    """Why an estimator cannot honour the problem's late entry or competing events, if it cannot."""
    learner = catalogue.estimators()[name]
    if learner.external or learner.combines:
        return None
    if problem.entries is not None and not variant_for(learner, problem.task).takes_late_entry:
        return f"{name} cannot be fitted with late entry, and to ignore that would bias its risks. Choose cox."
    if problem.competing and not learner.probabilities:
        cause = f"{name} gives no survival curves, and so no cumulative incidence under competing events."
        return f"{cause} Choose another estimator, such as cox."
    return None


def ability_faults(method: Method, problem: Problem) -> Iterator[Fault]:
    """What in the method cannot take this problem."""
    recipe = recipe_of(method, {}, problem.task, 0)
    *steps, estimator = catalogue.learners_of(method)
    paths: list[Path] = [*(("preprocess", index) for index in range(len(steps))), ("estimator",)]
    for path, learner, part in zip(paths, [*steps, estimator], [*recipe.steps, recipe.estimator], strict=True):
        if why := learner.why_unsuitable(part.params, problem):
            yield Fault(path, why)
    if problem.weights is not None and not takes_weights(variant_for(estimator, problem.task)):
        remedy = 'Choose another estimator, or give the dataset "row_weight": null.'
        yield Fault(("estimator",), f"{method.estimator} cannot be fitted with row weights. {remedy}")
    if why := why_not_followed(method.estimator, problem):
        yield Fault(("estimator",), why)
    has_gaps = recipe.impute.strategy == "none" and any(column.missing for column in problem.numeric)
    # A plug-in's step may fill them.
    if not has_gaps or catalogue.plugins_of(method):
        return
    if unable := _stumbles_on_gaps(method, recipe, problem):
        yield Fault(("impute",), f'{unable} cannot take missing values. Choose an imputation, such as "median".')


def resampling_notices(method: Method) -> list[Notice]:
    """The warning that resampling distorts probabilities."""
    used = [item.step for item in method.preprocess or () if catalogue.steps()[item.step].resamples]
    if not used:
        return []
    message = (
        f"{quoted(method.name)} uses {' and '.join(used)}. Resampling distorts probabilities: it overstates the "
        "risk of the rarer classes, and seldom improves a ranking. "
    )
    message += (
        "The method's calibration, on rows that are not resampled, is there to correct that."
        if method.calibration
        else "Add calibration if you report risks; or leave it out, and tune a threshold instead."
    )
    return [Notice(code="resampling_distorts_probabilities", message=message)]


def units_notices(method: Method, problem: Problem) -> list[Notice]:
    """The warning that an estimator which is made for a standardised target gets one far from that."""
    if method.scale_target or "scale_target" not in problem.task.method_options:
        return []
    if not catalogue.estimators()[method.estimator].scale_target:
        return []
    spread = float(problem.y.std())
    if spread == 0 or _LEAST_SPREAD <= spread <= _MOST_SPREAD:
        return []
    message = (
        f"{quoted(method.name)} depends on the target's units. Its defaults suit a standard deviation near 1, and the "
        f'target has {spread:.3g}. Give the method "scale_target": true.'
    )
    return [Notice(code="target_scale", message=message)]


def _stumbles_on_gaps(method: Method, recipe: Recipe, problem: Problem) -> str | None:
    from sklearn.utils import get_tags

    from doubleloop.learners.pipelines import build_step

    if method.confounds:
        return "The removal of confounds"
    for part, learner in zip([*recipe.steps, recipe.estimator], catalogue.learners_of(method), strict=True):
        if not (learner.takes_raw_columns or learner.baseline):
            built = resolve_name(part.path)() if part is recipe.estimator else build_step(part, problem, 0)
            if not get_tags(built).input_tags.allow_nan:
                return part.name
    return None
