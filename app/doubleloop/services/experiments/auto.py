"""Spell out `"methods": "auto"` as an ordinary spec."""

from doubleloop.errors import Invalid
from doubleloop.experiment.spec import ExperimentSpec
from doubleloop.methods.effort import USUAL
from doubleloop.methods.spec import Method
from doubleloop.services.context import Service
from doubleloop.services.experiments.auto_choices import Choices
from doubleloop.services.experiments.budget import within_budget
from doubleloop.spec.base import Notice


def spelled_out(service: Service, given: ExperimentSpec) -> tuple[ExperimentSpec, list[Notice]]:
    """The spec with a list of methods, and with splits and metrics where it had none; and warnings of what it lacks."""
    notices: list[Notice] = []
    try:
        choices = Choices(service, given)
        choice = choices.at(USUAL)
        if given.budget_seconds:
            choice, notices = within_budget(service, given, choices)
    except Invalid:
        # The ordinary checks will name the fault, at its place in the spec.
        return given.model_copy(update={"methods": [Method(estimator="dummy")], "budget_seconds": None}), []
    if choice.concessions:
        notices.insert(0, Notice(code="auto_simplified", message=" ".join(choice.concessions)))
    datasets = [design.entry for design in choice.designs]
    return given.model_copy(update={"datasets": datasets, "methods": choice.methods, "budget_seconds": None}), notices
