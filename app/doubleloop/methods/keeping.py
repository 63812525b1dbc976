"""The columns that methods keep: an experiment's `keep`, and the method on those columns alone."""

from collections.abc import Sequence
from typing import Any

from doubleloop.learners import catalogue
from doubleloop.learners.spec import StepSpec
from doubleloop.methods.members import default_members
from doubleloop.methods.spec import Method
from doubleloop.tasks.base import Task

PENALTY = ("alpha", "C", "l1_ratio")
_LONGEST_NAME = 60


def spares_kept(method: Method, task: Task) -> bool:
    """Whether the method's estimator gives the kept columns no penalty."""
    learner = catalogue.estimators().get(method.estimator)
    variant = learner and learner.variant(task)
    return bool(variant and variant.fit_with_keep)


def keeps_all(method: Method) -> bool:
    """Whether the method sees only what it keeps."""
    return bool(method.features) and set(method.features or ()) <= set(method.keep or ())


def is_unpenalised(method: Method, task: Task) -> bool:
    """Whether the estimator's penalty is left with no column to act on."""
    return keeps_all(method) and spares_kept(method, task)


def with_shared_keep(method: Method, keep: list[str] | None) -> Method:
    """The method with the experiment's `keep`, if it learns from columns here and has none of its own."""
    if not keep or method.keep or method.estimator not in catalogue.estimators() or not default_members([method]):
        return method
    return method.model_copy(update={"keep": keep})


def on_kept_alone(methods: Sequence[Method], tasks: Sequence[Task], *, only_first: bool) -> list[Method]:
    """For each estimator that keeps columns, its method on those alone, unless there is one. They must be valid."""
    keeping = [method for method in methods if method.keep]
    covered = {_kind(method) for method in keeping if keeps_all(method)}
    wanting = []
    for method in keeping[:1] if only_first else keeping:
        if _kind(method) not in covered:
            covered.add(_kind(method))
            wanting.append(method)
    return [_alone(method, tasks, is_one_of_several=len(covered) > 1) for method in wanting]


def _kind(method: Method) -> tuple[object, ...]:
    return method.estimator, method.strata, frozenset(method.keep or ())


def _alone(method: Method, tasks: Sequence[Task], *, is_one_of_several: bool) -> Method:
    """The same method without the other columns, and without the steps and the penalty that only those had."""
    steps = catalogue.steps()
    preprocess: list[StepSpec] | None = None
    if method.preprocess is not None:
        preprocess = [item for item in method.preprocess if steps[item.step].takes_kept]
    idle_steps = {item.step for item in method.preprocess or () if not steps[item.step].takes_kept}
    is_spared = all(spares_kept(method, task) for task in tasks)

    def in_use(by_key: dict[str, Any]) -> dict[str, Any]:
        idle = [key for key in by_key if key.rpartition(".")[0] in idle_steps or (is_spared and key in PENALTY)]
        return {key: value for key, value in by_key.items() if key not in idle}

    grid: Any = None if is_spared else "default"
    if method.grid != "default":
        grids = [in_use(each) for each in method.grids()]
        grid = [each for index, each in enumerate(grids) if each not in grids[:index]] if any(grids) else None
    ranges = in_use(method.search.ranges) if method.search else {}
    search = method.search.model_copy(update={"ranges": ranges}) if method.search and ranges else None
    kept = " + ".join(method.keep or ())
    name = f"{kept if len(kept) <= _LONGEST_NAME else 'kept columns'} alone"
    changes = {
        "name": f"{name} ({(method.name or method.estimator)[:_LONGEST_NAME]})" if is_one_of_several else name,
        "features": method.keep,
        "params": in_use(method.params),
        "preprocess": preprocess,
        "grid": grid,
        "search": search,
        "select": method.select if grid or search else "best",
    }
    return method.model_copy(update=changes)
