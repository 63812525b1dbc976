"""Check a method against the catalogue, and fill in its defaults."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from doubleloop.errors import Fault, Invalid, Path, quoted, unknown, within
from doubleloop.learners import catalogue
from doubleloop.learners.base import Learner
from doubleloop.learners.libraries import how_to_install, installed_version
from doubleloop.learners.recipes import default_imputation, default_of, locate, parameter_at, recipe_of, variant_for
from doubleloop.learners.spec import StepSpec
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.spec.base import Notice, Params
from doubleloop.tasks.base import Task
from doubleloop.tuning.base import History
from doubleloop.tuning.grid import GridSearch
from doubleloop.tuning.random_search import RandomSearch
from doubleloop.tuning.ranges import Range

MAX_CANDIDATES = 100_000

_REMEDIES = {
    "probability": 'For probabilities, give the method "calibration": {"probabilities_only": true}.',
    "penalty": "scikit-learn 1.9 replaces it with l1_ratio: 0 is L2, and 1 is L1.",
    "n_jobs": "The service spreads the fits over the cores itself. Leave it out.",
    "scale_pos_weight": 'Give class_weight instead: "balanced", or a weight for each class.',
}


def resolve_method(
    given: Method, tasks: Sequence[Task], seed: int, features: int
) -> tuple[ResolvedMethod, list[Notice]]:
    """The method with its defaults, and its warnings. Raises Invalid if it does not suit the catalogue or the tasks.

    `features` is the fewest that it will see.
    """
    method = given.model_copy(deep=True)
    method.name = method.name or method.estimator
    estimator = _component("estimator", catalogue.estimators(), method.estimator, tasks, ("estimator",))
    if faults := _idle_options(method, estimator):
        raise Invalid(*faults)
    if method.preprocess is None:
        method.preprocess = [StepSpec(step=name) for name in estimator.preprocess]
    parts: dict[str | None, tuple[Learner, Params, Path]] = {None: (estimator, method.params, ("params",))}
    for index, item in enumerate(method.preprocess):
        path = ("preprocess", index)
        if item.step in parts:
            raise Invalid.at(path, f"The step {item.step!r} appears twice. Keep one.")
        step = _component("step", catalogue.steps(), item.step, tasks, (*path, "step"))
        parts[item.step] = (step, item.params, (*path, "params"))

    if estimator.needs_scaled_target and "scale_target" not in given.model_fields_set:
        method.scale_target = any("scale_target" in task.method_options for task in tasks)
    method.impute = method.impute or default_imputation(method)
    if method.impute.indicator and method.impute.strategy == "none":
        raise Invalid.at(("impute", "indicator"), "Gaps that are left need no indicator. Choose a strategy.")

    faults = [fault for part in parts.values() for fault in _fixed_faults(*part, tasks)]
    if method.grid == "default":
        method.grid = _default_grid(method, estimator, tasks, features)
    faults += _search_faults(method, tasks) if method.search else _grid_faults(method, tasks)
    if faults:
        raise Invalid(*faults)
    if method.search:
        with within("search"):
            searcher = method.search.tuner()
            if faults := list(searcher.faults(method, tasks)):
                raise Invalid(*faults)
        method.search = method.search.model_copy(update=searcher.model_dump())
    elif (count := GridSearch(grids=method.grids()).round_sizes(seed)[0]) > MAX_CANDIDATES:
        raise Invalid.at(
            "grid",
            f"This grid has {count:,} candidates, and the limit is {MAX_CANDIDATES:,}. "
            'Use fewer values, or a random "search".',
        )
    method.grid = method.grid or None
    if method.select != "best" and not method.tuner():
        raise Invalid.at("select", "There is nothing to select from. Give the method a grid, or leave select out.")

    notices = _conflicts(method, estimator, tasks, seed)
    if method.search:
        notices += method.search.tuner().draw_notices(seed)
    for step_name, (component, params, _) in parts.items():
        notices += _fill_defaults(component, params, _always_tuned(method, step_name), tasks, seed)
    return ResolvedMethod.model_validate(dict(method)), notices


def _idle_options(method: Method, estimator: Learner) -> list[Fault]:
    """The faults of options that would do nothing with this estimator."""
    if method.members and not estimator.combines:
        return [
            Fault(
                ("members",), f"Only best_of and ensemble have members, and this is {method.estimator}. Leave it out."
            )
        ]
    if not (estimator.external or estimator.combines):
        return []
    idle = ["grid", "search", "preprocess", "calibration", "threshold", "scale_target", "features", "keep", "confounds"]
    if method.impute and method.impute.strategy != "none":
        idle.append("impute")
    detail = "An external method is not trained here, so {} would do nothing. Leave it out."
    if estimator.combines:
        idle.append("params")
        if catalogue.is_ensemble(method):
            idle.remove("threshold")
        detail = f"{method.estimator} fits nothing itself, so {{}} would do nothing. Give it to the members instead."
    return [Fault((name,), detail.format(name)) for name in idle if getattr(method, name)]


def _component(what: str, known: Mapping[str, Learner], name: str, tasks: Sequence[Task], path: Path) -> Learner:
    if name not in known:
        raise Invalid.at(path, unknown(what, name, known))
    for task in tasks:
        if task.name in known[name].why_not_for:
            raise Invalid.at(path, known[name].why_not_for[task.name])
        if known[name].variant(task) is None:
            able = ", ".join(other for other, component in known.items() if component.variant(task))
            raise Invalid.at(path, f"{name} cannot do {task.name}. Set the dataset's task, or choose from {able}.")
        for library in known[name].libraries_for(task):
            if installed_version(library) is None:
                remedy = f"Run {how_to_install(library)} for the service and its workers, and restart them."
                raise Invalid.at(path, f"{name} needs {library}, which is not installed. {remedy}")
    return known[name]


def _name_fault(component: Learner, name: str, tasks: Sequence[Task]) -> str | None:
    for task in tasks:
        variant = variant_for(component, task)
        if variant.parameter(component.aliases.get(name, name)) is None:
            if name in _REMEDIES:
                return f"Unknown parameter {name!r}. {_REMEDIES[name]}"
            return unknown("parameter", name, [*variant.parameters, *component.aliases])
    return None


def _value_fault(component: Learner, name: str, value: Any, tasks: Sequence[Task]) -> str | None:
    for task in tasks:
        parameter = variant_for(component, task).parameter(component.aliases.get(name, name))
        if parameter and not parameter.accepts.holds(value):
            return f"{name} cannot be {quoted(value)}. Give {parameter.accepts.words}."
    return None


def _alias_faults(component: Learner, names: Mapping[str, Any], path: Path) -> Iterator[Fault]:
    for alias, name in component.aliases.items():
        if alias in names and name in names:
            yield Fault((*path, alias), f"{alias} is another name for {name}. Give only one of them.")


def _fixed_faults(component: Learner, params: Params, path: Path, tasks: Sequence[Task]) -> Iterator[Fault]:
    yield from _alias_faults(component, params, path)
    for name, value in params.items():
        if detail := _name_fault(component, name, tasks) or _value_fault(component, name, value, tasks):
            yield Fault((*path, name), detail)


def _key_fault(method: Method, key: str, tasks: Sequence[Task]) -> str | None:
    step, dot, name = key.replace("__", ".").rpartition(".")
    if dot and step not in [item.step for item in method.preprocess or ()]:
        return f"The method has no step {quoted(step)}. Add it to preprocess, or name a parameter of the estimator."
    if "__" in key:
        return f"A step's parameter is written with a dot. Did you mean {quoted(f'{step}.{name}')}?"
    return _name_fault(locate(method, key)[1], name, tasks)


def _list_faults(method: Method, key: str, values: Any, path: Path, tasks: Sequence[Task]) -> Iterator[Fault]:
    if not isinstance(values, list) or not values:
        yield Fault(path, f"{key} needs a list of one or more values. A fixed value goes in params.")
        return
    component = locate(method, key)[1]
    name = key.rpartition(".")[2]
    seen = set()
    for index, value in enumerate(values):
        if detail := _value_fault(component, name, value, tasks):
            yield Fault((*path, index), detail)
        elif (text := json.dumps(value)) in seen:
            yield Fault((*path, index), f"{key} lists {quoted(value)} twice. Keep one.")
        else:
            seen.add(text)


def _grid_faults(method: Method, tasks: Sequence[Task]) -> Iterator[Fault]:
    if method.grid is None:
        return
    many = isinstance(method.grid, list)
    for index, grid in enumerate(method.grid if many else [method.grid]):
        path: Path = ("grid", index) if many else ("grid",)
        if not isinstance(grid, dict):
            yield Fault(path, 'A grid is an object such as {"C": [1, 10]}, a list of such objects, or "default".')
            continue
        yield from _alias_faults(catalogue.estimators()[method.estimator], grid, path)
        for key, values in grid.items():
            if detail := _key_fault(method, key, tasks):
                yield Fault((*path, key), detail)
            else:
                yield from _list_faults(method, key, values, (*path, key), tasks)


def _search_faults(method: Method, tasks: Sequence[Task]) -> Iterator[Fault]:
    assert method.search is not None
    if method.grid:
        yield Fault(("search",), "A method takes a grid or a search, not both. A search's ranges may be lists.")
    yield from _alias_faults(catalogue.estimators()[method.estimator], method.search.ranges, ("search", "ranges"))
    for key, space in method.search.ranges.items():
        path = ("search", "ranges", key)
        if detail := _key_fault(method, key, tasks):
            yield Fault(path, detail)
        elif isinstance(space, dict):
            yield from _range_faults(method, key, space, path, tasks)
        else:
            yield from _list_faults(method, key, space, path, tasks)


def _range_faults(method: Method, key: str, space: Params, path: Path, tasks: Sequence[Task]) -> Iterator[Fault]:
    try:
        span = Range.model_validate(space)
    except ValidationError as error:
        yield from (Fault((*path, *item["loc"][:1]), item["msg"]) for item in error.errors())
        return
    component = locate(method, key)[1]
    name = key.rpartition(".")[2]
    ends = [Fault((*path, end), _value_fault(component, name, space[end], tasks) or "") for end in ("low", "high")]
    if bad_ends := [fault for fault in ends if fault.detail]:
        yield from bad_ends
    elif span.low >= span.high or (span.log and span.low <= 0):
        yield Fault((*path, "low"), "low must be below high, and above 0 on a log scale.")
    else:
        # C from 1 to 100 is continuous, and n_neighbors from 1 to 100 is not.
        convert = parameter_at(method, key, tasks[0]).accepts.convert
        space.update(low=convert(span.low), high=convert(span.high), log=span.log)
        if type(space["low"]) is not type(space["high"]):
            yield Fault(path, f"For {name}, a whole number is a count and a decimal is a share. Use one kind.")


def _default_grid(method: Method, estimator: Learner, tasks: Sequence[Task], features: int) -> Params:
    """The estimator's grid, without the parameters that the user fixed or values that need more features."""
    fixed = {estimator.aliases.get(name, name) for name in method.params}
    fixed.update(estimator.unused(method.params))
    return {
        key: [value for value in values if key not in estimator.at_most_features or value <= features] or values[:1]
        for key, values in variant_for(estimator, tasks[0]).grid.items()
        if key not in fixed
    }


def _conflicts(method: Method, estimator: Learner, tasks: Sequence[Task], seed: int) -> list[Notice]:
    notices = []
    # A tuner that needs scores to propose is judged by what a random search would draw.
    tuner = (
        RandomSearch(ranges=method.search.ranges, candidates=method.search.candidates)
        if method.search
        else method.tuner()
    )
    first = tuner and tuner.propose(History(seed))
    candidates = first.candidates if first else [{}]
    for task in tasks:
        conflict = variant_for(estimator, task).conflict
        base = recipe_of(method, {}, task, seed).estimator.params
        reasons = [reason for candidate in candidates if (reason := conflict(base | candidate))]
        if len(reasons) == len(candidates):
            raise Invalid.at("grid" if method.grid else "params", reasons[0])
        if reasons:
            message = f"{len(reasons)} of {len(candidates)} candidates will fail. {reasons[0]}"
            notices.append(Notice(code="impossible_candidates", message=message))
    return notices


def _always_tuned(method: Method, step: str | None) -> set[str]:
    """The parameters of a step, or with None of the estimator, that every candidate sets."""
    tuner = method.tuner()
    if tuner is None or not tuner.spaces():
        return set()
    spaces = tuner.spaces()
    # A tuner with one space may set more than is in it, as halving sets its resource.
    keys_by_space = [list(space) for space in spaces] if len(spaces) > 1 else [tuner.parameters()]
    tuned = []
    for keys in keys_by_space:
        located = [locate(method, key) for key in keys]
        tuned.append({name for owner, _, name in located if owner == step})
    return set.intersection(*tuned)


def _fill_defaults(
    component: Learner, params: Params, tuned: set[str], tasks: Sequence[Task], seed: int
) -> list[Notice]:
    notices = []
    given = {component.aliases.get(name, name): name for name in params}
    first, *others = (variant_for(component, task).parameters for task in tasks)
    for name, parameter in first.items():
        default = default_of(name, parameter, seed)
        same_for_all_tasks = all(name in other and other[name].default == parameter.default for other in others)
        if name in tuned and name in given:
            if params.pop(given[name]) != default:
                message = f"{given[name]} is both fixed and tuned. The tuned values are used."
                notices.append(Notice(code="fixed_and_tuned", message=message))
        elif name not in tuned and name not in given and same_for_all_tasks:
            params[name] = default
    return notices
