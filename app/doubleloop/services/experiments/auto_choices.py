"""What `"methods": "auto"` comes to at each level of effort.

Each first choice is put to the ordinary checks. What they refuse gives way to the next choice, or is left out.
"""

from dataclasses import dataclass

from doubleloop.errors import Invalid, listed
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.learners import catalogue
from doubleloop.methods.auto import auto_methods
from doubleloop.methods.effort import Effort, Efforts
from doubleloop.methods.members import default_members
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method, ResolvedMethod
from doubleloop.methods.suitability import check_method
from doubleloop.methods.thresholds import with_shared_threshold
from doubleloop.services.context import Service
from doubleloop.services.experiments.auto_designs import Design, designed, measured


@dataclass(frozen=True)
class Choice:
    """The splits of each dataset, the methods, and sentences on what the data did not allow."""

    designs: list[Design]
    methods: list[Method]
    concessions: list[str]


class Choices:
    """Makes the choices for one spec, and checks each part only once. Raises Invalid if a dataset is unfit."""

    def __init__(self, service: Service, given: ExperimentSpec) -> None:
        self._given = given
        self.datasets = [measured(service, entry, given) for entry in given.datasets]
        self.problems = [dataset.posed.problem for dataset in self.datasets]
        self._designs: dict[Effort, list[Design]] = {}
        self._allowed: dict[tuple[Effort, str], bool] = {}
        self._resolved: dict[str, ResolvedMethod] = {}

    def at(self, efforts: Efforts) -> Choice:
        """The choice for these efforts. Raises Invalid if a dataset cannot be split."""
        effort = efforts["splits"]
        if effort not in self._designs:
            self._designs[effort] = [designed(dataset, self._given, effort) for dataset in self.datasets]
        designs = self._designs[effort]
        methods, concessions = self._methods(auto_methods(self.problems, efforts), effort)
        return Choice(designs, methods, [each for design in designs for each in design.concessions] + concessions)

    def resolved(self, method: Method) -> ResolvedMethod:
        """The method with its defaults. Raises Invalid."""
        key = method.model_dump_json()
        if key not in self._resolved:
            tasks = list(dict.fromkeys(problem.task for problem in self.problems))
            features = min(len(problem.features) for problem in self.problems)
            written = with_shared_threshold(method, self._given.threshold)
            self._resolved[key], _ = resolve_method(written, tasks, self._given.seed, features)
        return self._resolved[key]

    def _methods(self, wanted: list[Method], of_splits: Effort) -> tuple[list[Method], list[str]]:
        """The methods that every dataset allows, and sentences on the others."""
        concessions = []
        if too_small := [design.posed.spec.name for design in self._designs[of_splits] if not design.can_tune]:
            fitted = (method for method in wanted if not catalogue.estimators()[method.estimator].combines)
            wanted = [_untuned(method) for method in fitted]
            concessions.append(
                f"{listed(too_small)} has too few rows or origins for an inner loop, so no method is tuned, and none "
                "are combined."
            )
        allowed = [method for method in wanted if self._is_allowed(method, of_splits)]
        if not default_members(allowed):
            return wanted, []
        if refused := [method.estimator for method in wanted if method not in allowed]:
            concessions.append(
                f"These data or metrics do not allow {listed(refused)}, which the comparison leaves out."
            )
        return allowed, concessions

    def _is_allowed(self, method: Method, of_splits: Effort) -> bool:
        key = (of_splits, method.model_dump_json())
        if key not in self._allowed:
            self._allowed[key] = self._passes_checks(method, self._designs[of_splits])
        return self._allowed[key]

    def _passes_checks(self, method: Method, designs: list[Design]) -> bool:
        is_member = all(design.can_tune for design in designs)
        try:
            for design in designs:
                problem = design.posed.problem
                check_method(self.resolved(method), design.metrics, problem, design.outer, is_member=is_member)
        except Invalid:
            return False
        return True


def _untuned(method: Method) -> Method:
    """The method with the middle value of each parameter in its grid, and the defaults in place of a search."""
    middle = {name: values[(len(values) - 1) // 2] for grid in method.grids() for name, values in grid.items()}
    return method.model_copy(update={"params": method.params | middle, "grid": None, "search": None})
