"""Choose what `auto` runs within `budget_seconds`: start from the least, and buy what is worth most while it fits."""

import math
from collections.abc import Iterator

from doubleloop.costs.cost import Cost
from doubleloop.costs.rates import Unmeasured
from doubleloop.errors import Invalid, duration, listed
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.methods.auto import MOST_ROWS_OF_A_SMALL_TABLE
from doubleloop.methods.effort import FOR_LARGE_TABLES, FOR_SMALL_TABLES, LEAST, USUAL
from doubleloop.methods.members import resolve_members
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.resampling.plan import InnerPlan
from doubleloop.resampling.spec import SplitSpec
from doubleloop.services.context import Service
from doubleloop.services.estimates import Workforce, shapes_of
from doubleloop.services.experiments.auto_choices import Choice, Choices
from doubleloop.services.experiments.auto_designs import Design
from doubleloop.services.experiments.estimating import work_of
from doubleloop.services.experiments.plans import PlannedEntry
from doubleloop.spec.base import Notice
from doubleloop.stages.track import tracks_of

# The rest of the budget is for the estimate's error.
_SHARE_PLANNED = 0.8


def within_budget(service: Service, given: ExperimentSpec, choices: Choices) -> tuple[Choice, list[Notice]]:
    """The choice that makes the best use of the spec's budget, and warnings of what it falls short of."""
    assert given.budget_seconds is not None
    timer = _Timer(service, given, choices)
    is_small = max(len(problem.y) for problem in choices.problems) <= MOST_ROWS_OF_A_SMALL_TABLE
    efforts = LEAST
    chosen = choices.at(efforts)
    for aspect, effort in FOR_SMALL_TABLES if is_small else FOR_LARGE_TABLES:
        raised = {**efforts, aspect: effort}
        richer = choices.at(raised)
        # The checks may refuse a method's wider search, and it must not be lost for that.
        keeps_methods = _by_estimator(chosen).keys() <= _by_estimator(richer).keys()
        if keeps_methods and timer.seconds(richer) <= _SHARE_PLANNED * given.budget_seconds:
            efforts = raised
            chosen = richer

    at_most_usual = choices.at({aspect: min(effort, USUAL[aspect]) for aspect, effort in efforts.items()})
    budget = f"{given.budget_seconds:,g} s"
    notices = []
    if savings := list(_savings(at_most_usual, choices.at(USUAL))):
        message = f"For a budget of {budget}, auto {'; '.join(savings)}. A larger budget brings that back."
        notices.append(Notice(code="auto_budget", message=message))
    seconds = timer.seconds(chosen)
    if given.budget_seconds < seconds < math.inf:
        message = f"Even the least that auto runs will pass the budget, and take about {duration(seconds)}."
        notices.append(Notice(code="over_budget", message=message))
    return chosen, notices


class _Timer:
    """Estimates choices, and each of their tracks only once."""

    def __init__(self, service: Service, given: ExperimentSpec, choices: Choices) -> None:
        self._seed = given.seed
        self._choices = choices
        self._workforce = Workforce.of(service, (), shortcuts=given.shortcuts)
        self._shapes = [shapes_of(dataset.posed.problem, dataset.posed.table) for dataset in choices.datasets]
        self._costs: dict[tuple[object, ...], Cost] = {}

    def seconds(self, choice: Choice) -> float:
        """The time if every search ends on its dearest candidate; infinite if that is unknown, or a fit would fail."""
        try:
            methods = self._resolved(choice)
            costs = [cost for index, design in enumerate(choice.designs) for cost in self._of(index, design, methods)]
        except (Invalid, Unmeasured):
            return math.inf
        if any(cost.memory > self._workforce.trainer.memory_bytes for cost in costs):
            return math.inf
        return self._workforce.capacity.seconds_for(costs)

    def _resolved(self, choice: Choice) -> list[ResolvedMethod]:
        methods = [self._choices.resolved(method).model_copy() for method in choice.methods]
        has_classes = any(problem.classes for problem in self._choices.problems)
        for method in methods:
            method.members, _ = resolve_members(method, methods, has_classes=has_classes)
        return methods

    def _of(self, index: int, design: Design, methods: list[ResolvedMethod]) -> Iterator[Cost]:
        posed = design.posed
        inner = design.inner or InnerPlan(SplitSpec(), [0] * len(design.outer.chosen), {}, [])
        entry = PlannedEntry(posed.dataset.serial, posed.problem, design.outer, inner)
        tracks = tracks_of(methods, posed.problem.task, design.metrics, self._seed, entry.facts)
        work = work_of("", entry, tracks, self._shapes[index], self._workforce.trainer, is_cautious=True)
        for track, each in zip(tracks, work, strict=True):
            key = (id(design), track.method.model_dump_json(), track.keeps_out_of_fold)
            if key not in self._costs:
                self._costs[key] = each.costed().cost
            yield self._costs[key]


def _by_estimator(choice: Choice) -> dict[str, Method]:
    return {method.estimator: method for method in choice.methods}


def _savings(chosen: Choice, usual: Choice) -> Iterator[str]:
    """Clauses on what a choice lacks beside the one without a budget."""
    methods = _by_estimator(chosen)
    usual_methods = _by_estimator(usual)
    if left_out := [name for name in usual_methods if name not in methods]:
        yield f"leaves out {listed(left_out)}"
    if reduced := [name for name, method in methods.items() if method != usual_methods.get(name, method)]:
        yield f"runs {listed(reduced)} small and untuned"
    pairs = list(zip(chosen.designs, usual.designs, strict=True))
    for count, verb, unit in ((_splits, "tests", "split"), (_folds, "tunes", "inner fold")):
        # Of the dataset that loses most.
        made, usually = min(((count(design), count(other)) for design, other in pairs), key=lambda two: two[0] - two[1])
        if 0 < made < usually:
            yield f"{verb} on {made} {unit if made == 1 else f'{unit}s'} instead of {usually}"


def _splits(design: Design) -> int:
    return len(design.outer.chosen)


def _folds(design: Design) -> int:
    """Of each split."""
    return max(design.inner.fold_counts) if design.inner else 0
