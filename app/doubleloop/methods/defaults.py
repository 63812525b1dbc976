"""A method as people who name only its estimator get it, on the dashboard and the command line."""

from collections.abc import Iterable, Sequence
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import variant_for
from doubleloop.learners.spec import Calibration, StepSpec
from doubleloop.methods.spec import Method
from doubleloop.tasks import METRICS
from doubleloop.tasks.base import Task


def first_able(estimators: Sequence[str], tasks: Sequence[Task]) -> str:
    """The first of these estimators that can do all the tasks; or if none can, the very first."""
    return next((name for name in estimators if all(map(catalogue.estimators()[name].variant, tasks))), estimators[0])


def usual_estimators(task: Task) -> list[str]:
    """What to compare with a dummy, for someone who has not said."""
    return [first_able(("svm", "cox"), [task]), "random_forest"]


def needs_probabilities(metrics: Iterable[str]) -> bool:
    """Whether any of these metrics needs probabilities."""
    return any(name in METRICS and METRICS[name].needs == "probabilities" for name in metrics)


def default_method(estimator: str, metrics: Iterable[str] = (), *, in_ensemble: bool = False) -> dict[str, Any]:
    """The spec of an estimator with its default grid, and the target scaling or calibration that it needs."""
    method: dict[str, Any] = {"estimator": estimator, "grid": "default"}
    component = catalogue.estimators().get(estimator)
    if component and (component.external or component.combines):
        del method["grid"]
    if component and component.scale_target:
        method["scale_target"] = True
    if (in_ensemble or needs_probabilities(metrics)) and component and not component.probabilities:
        method["calibration"] = {"method": "sigmoid", "probabilities_only": True}
    return method


def default_methods(fewest_features: int, tasks: Sequence[Task], *, probabilities: bool) -> list[Method]:
    """The methods for a spec that names none: a tuned SVM with feature selection, or a Cox model; and a dummy."""
    if (name := usual_estimators(tasks[0])[0]) != "svm":
        return [Method(estimator=name, grid="default"), Method(estimator="dummy")]
    sizes = {min(max(fewest_features // 4, 2), 20), min(max(fewest_features // 2, 2), 200)}
    kept = [*sorted(size for size in sizes if size < fewest_features), "all"]
    return [
        Method(
            estimator="svm",
            preprocess=[StepSpec(step="standardize"), StepSpec(step="select_k_best")],
            grid={**variant_for(catalogue.estimators()["svm"], tasks[0]).grid, "select_k_best.k": kept},
            calibration=Calibration(probabilities_only=True) if probabilities else None,
            # C and epsilon are in the target's units, so the grid suits only a standardised target.
            scale_target=any("scale_target" in task.method_options for task in tasks),
        ),
        Method(estimator="dummy"),
    ]
