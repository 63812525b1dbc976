"""One dataset's splits and metrics under `"methods": "auto"`, where the spec leaves them out."""

from contextlib import suppress
from dataclasses import dataclass

from doubleloop.errors import Invalid, quoted
from doubleloop.experiment.auto_design import answer_metric, auto_metrics, inner_loop, outer_loops
from doubleloop.experiment.spec import DatasetEntry, ExperimentSpec
from doubleloop.methods.effort import Effort
from doubleloop.resampling.plan import InnerPlan, OuterPlan, plan_inner, plan_outer
from doubleloop.resampling.spec import SplitSpec, load
from doubleloop.services.context import Service
from doubleloop.services.experiments.posing import PosedEntry, pose_entry
from doubleloop.tasks.scoring import check_metrics


@dataclass(frozen=True)
class Measured:
    """One dataset with its metrics filled in."""

    entry: DatasetEntry
    posed: PosedEntry
    metrics: list[str]
    # Sentences on what it had to give up.
    concessions: list[str]


@dataclass(frozen=True)
class Design(Measured):
    """One dataset with its splits filled in too."""

    outer: OuterPlan
    # None if there is no room for it.
    inner: InnerPlan | None
    can_tune: bool


def measured(service: Service, asked: DatasetEntry, given: ExperimentSpec) -> Measured:
    """The dataset, posed and with its metrics. Raises Invalid."""
    entry = asked.model_copy()
    posed = pose_entry(service, entry, given)
    concessions = []
    if posed.problem.origins and posed.problem.independent_count() == 1 and not entry.aggregate:
        entry.origin = None
        posed = pose_entry(service, entry, given)
        name = quoted(posed.spec.name)
        concessions.append(f"All rows of {name} have one origin, so the scores say nothing of other origins.")
    problem = posed.problem
    if not (asked.metrics or given.metrics):
        entry.metrics = auto_metrics(problem)
        entry.answer_metric = asked.answer_metric or answer_metric(problem)
    metrics = entry.metrics or given.metrics or []
    check_metrics(metrics, problem)
    return Measured(entry, posed, metrics, concessions)


def designed(dataset: Measured, given: ExperimentSpec, effort: Effort) -> Design:
    """The dataset with the splits of this effort. Raises Invalid."""
    entry = dataset.entry.model_copy()
    concessions = list(dataset.concessions)
    asked_outer = entry.outer or given.outer
    asked_inner = entry.inner or given.inner
    outer, inner = _loops(dataset.posed, asked_outer, asked_inner, given.seed, effort)
    if asked_outer is None:
        entry.outer = outer.spec
        if outer.spec.only:
            name = quoted(dataset.posed.spec.name)
            concessions.append(f"Some rows of {name} are never tested, as no model could learn a class without them.")
    if asked_inner is None and inner:
        entry.inner = inner.spec
    # An inner loop that was asked for is not given up. If it cannot be made, the ordinary checks say why.
    can_tune = inner is not None or asked_inner is not None
    return Design(entry, dataset.posed, dataset.metrics, concessions, outer, inner, can_tune)


def _loops(
    posed: PosedEntry, asked_outer: SplitSpec | None, asked_inner: SplitSpec | None, seed: int, effort: Effort
) -> tuple[OuterPlan, InnerPlan | None]:
    """The first outer loop that has room for an inner one, with that; or else the first that can be made at all."""
    problem = posed.problem
    possible: list[OuterPlan] = []
    for spec in [asked_outer] if asked_outer else outer_loops(problem, seed, effort):
        with suppress(Invalid):
            outer = plan_outer(problem, spec, seed, posed.table, preview=True)
            if outer.spec.only and possible:
                break  # Testing every row matters more than tuning.
            possible.append(outer)
            # An outer loop in time, for one, decides how the inner loop must divide its rows.
            is_free = asked_inner is None and not load(outer.spec).inner_defaults({})
            cheaper = inner_loop(problem, effort)
            if is_free and cheaper:
                with suppress(Invalid):
                    return outer, plan_inner(problem, outer, cheaper, seed, posed.table, tuned=True)
            return outer, plan_inner(problem, outer, asked_inner, seed, posed.table, tuned=True)
    if not possible:
        raise Invalid.at("outer", "The rows cannot be split.")
    return possible[0], None
