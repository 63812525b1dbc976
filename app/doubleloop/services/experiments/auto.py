"""Spell out `"methods": "auto"` as an ordinary spec.

Each first choice is put to the ordinary checks. What they refuse gives way to the next choice, or is left out.
"""

from contextlib import suppress
from dataclasses import dataclass

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.experiment.auto_design import answer_metric, auto_metrics, outer_loops
from doubleloop.experiment.spec import DatasetEntry, ExperimentSpec
from doubleloop.learners import catalogue
from doubleloop.methods.auto import auto_methods
from doubleloop.methods.members import default_members
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.methods.suitability import check_method
from doubleloop.resampling.plan import OuterPlan, plan_inner, plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.services.context import Service
from doubleloop.services.experiments.posing import PosedEntry, pose_entry
from doubleloop.spec.base import Notice
from doubleloop.tasks.scoring import check_metrics


@dataclass(frozen=True)
class _Design:
    """One dataset with its splits and metrics filled in."""

    entry: DatasetEntry
    posed: PosedEntry
    metrics: list[str]
    outer: OuterPlan
    can_tune: bool
    # Sentences on what it had to give up.
    concessions: list[str]


def spelled_out(service: Service, given: ExperimentSpec) -> tuple[ExperimentSpec, list[Notice]]:
    """The spec with a list of methods, and with splits and metrics where it had none; and a warning of any fallback."""
    try:
        designs = [_design(service, entry, given) for entry in given.datasets]
    except Invalid:
        # The ordinary checks will name the fault, at its place in the spec.
        return given.model_copy(update={"methods": [Method(estimator="dummy")]}), []
    methods, concessions = _methods(designs, given.seed)
    concessions = [sentence for design in designs for sentence in design.concessions] + concessions
    notices = [Notice(code="auto_simplified", message=" ".join(concessions))] if concessions else []
    return given.model_copy(update={"datasets": [design.entry for design in designs], "methods": methods}), notices


def _design(service: Service, asked: DatasetEntry, given: ExperimentSpec) -> _Design:
    entry = asked.model_copy()
    posed = pose_entry(service, entry, given)
    name = quoted(posed.spec.name)
    concessions = []
    if posed.problem.origins and posed.problem.independent_count() == 1 and not entry.aggregate:
        entry.origin = None
        posed = pose_entry(service, entry, given)
        concessions.append(f"All rows of {name} have one origin, so the scores say nothing of other origins.")
    problem = posed.problem
    if not (asked.metrics or given.metrics):
        entry.metrics = auto_metrics(problem)
        entry.answer_metric = asked.answer_metric or answer_metric(problem)
    metrics = entry.metrics or given.metrics or []
    check_metrics(metrics, problem)

    asked_outer = asked.outer or given.outer
    asked_inner = asked.inner or given.inner
    outer, inner = _loops(posed, asked_outer, asked_inner, given.seed)
    if asked_outer is None:
        entry.outer = outer.spec
        if outer.spec.only:
            concessions.append(f"Some rows of {name} are never tested, as no model could learn a class without them.")
    if asked_inner is None:
        entry.inner = inner
    # An inner loop that was asked for is not given up. If it cannot be made, the ordinary checks say why.
    can_tune = inner is not None or asked_inner is not None
    return _Design(entry, posed, metrics, outer, can_tune, concessions)


def _loops(
    posed: PosedEntry, asked_outer: SplitSpec | None, asked_inner: SplitSpec | None, seed: int
) -> tuple[OuterPlan, SplitSpec | None]:
    """The first outer loop that has room for an inner one, with that; or else the first that can be made at all."""
    problem = posed.problem
    possible: list[OuterPlan] = []
    for spec in [asked_outer] if asked_outer else outer_loops(problem, seed):
        with suppress(Invalid):
            outer = plan_outer(problem, spec, seed, posed.table, preview=True)
            if outer.spec.only and possible:
                break  # Testing every row matters more than tuning.
            possible.append(outer)
            return outer, plan_inner(problem, outer, asked_inner, seed, posed.table, tuned=True).spec
    if not possible:
        raise Invalid.at("outer", "The rows cannot be split.")
    return possible[0], None


def _methods(designs: list[_Design], seed: int) -> tuple[list[Method], list[str]]:
    """The methods that every dataset allows, and sentences on the others."""
    wanted = auto_methods([design.posed.problem for design in designs])
    concessions = []
    if too_small := [design.posed.spec.name for design in designs if not design.can_tune]:
        fitted = (method for method in wanted if not catalogue.estimators()[method.estimator].combines)
        wanted = [_untuned(method) for method in fitted]
        concessions.append(
            f"{listed(too_small)} has too few rows or origins for an inner loop, so no method is tuned, and none "
            "are combined."
        )
    allowed = [method for method in wanted if _is_allowed(method, designs, seed)]
    if not default_members(allowed):
        return wanted, []
    if refused := [method.estimator for method in wanted if method not in allowed]:
        concessions.append(f"These data or metrics do not allow {listed(refused)}, which the comparison leaves out.")
    return allowed, concessions


def _untuned(method: Method) -> Method:
    """The method with the middle value of each parameter in its grid."""
    middle = {name: values[(len(values) - 1) // 2] for grid in method.grids() for name, values in grid.items()}
    return method.model_copy(update={"params": method.params | middle, "grid": None})


def _is_allowed(method: Method, designs: list[_Design], seed: int) -> bool:
    problems = [design.posed.problem for design in designs]
    tasks = list(dict.fromkeys(problem.task for problem in problems))
    is_member = all(design.can_tune for design in designs)
    try:
        resolved, _ = resolve_method(method, tasks, seed, min(len(problem.features) for problem in problems))
        for design in designs:
            check_method(resolved, design.metrics, design.posed.problem, design.outer, is_member=is_member)
    except Invalid:
        return False
    return True
