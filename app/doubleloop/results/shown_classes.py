"""Choose the class that a curve or a table of risks sets against the rest."""

from dataclasses import dataclass

from doubleloop.errors import Invalid, listed, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.results.view import View
from doubleloop.spec.labels import label_among
from doubleloop.tasks.problem import Problem

_MOST_CLASSES = 60


@dataclass(frozen=True)
class ShownClasses:
    """The codes of the classes to show for each dataset that has some, and why each other dataset is left out."""

    codes: dict[Entry, list[int]]
    left_out: list[str]


def why_no_classes(view: View) -> str | None:
    """The refusal of a result about classes, where no dataset has any."""
    if any(entry.problem.classes for entry in view.entries):
        return None
    return f"This is for classes, and {view.entries[0].task.name} has no classes. See /predictions."


def why_no_risks_here(view: View) -> str | None:
    """The refusal of a result about risks, where no dataset has classes or a horizon."""
    if any(entry.problem.risk_names for entry in view.entries):
        return None
    if any(entry.problem.times is not None for entry in view.entries):
        return (
            "A risk is the chance of the event by some time. Give the dataset a horizon, and run the experiment again."
        )
    return "This is for the risks of classes, and there are none. See /predictions."


def shown_risks(view: View, label: str | None) -> ShownClasses:
    """As `shown_classes`; and for a time to an event, the one risk by the horizon."""
    of_events = {entry: [0] for entry in view.entries if entry.problem.horizon is not None}
    if not of_events:
        return shown_classes(view, label)
    try:
        of_classes = shown_classes(view, label)
    except Invalid:
        return ShownClasses(of_events, [])
    remarks = [remark for remark in of_classes.left_out if not any(quoted(each.name) in remark for each in of_events)]
    return ShownClasses(of_classes.codes | of_events, remarks)


def shown_classes(view: View, label: str | None) -> ShownClasses:
    """The class `label`, or else the positive one, or else the second of two."""
    codes = {}
    left_out = []
    for entry in view.entries:
        problem = entry.problem
        if not problem.classes:
            left_out.append(f"{quoted(entry.name)} is left out: {entry.task.name} has no classes.")
        elif shown := _codes(view, problem, label):
            codes[entry] = shown
        else:
            cause = f"a curve shows one class against the rest, and it has {listed(problem.classes)}"
            left_out.append(f"{quoted(entry.name)} is left out: {cause}. Name one in label.")
    if not codes:
        raise Invalid.at("kind" if why_no_classes(view) else "label", " ".join(left_out[:3]))
    return ShownClasses(codes, left_out)


def _codes(view: View, problem: Problem, label: str | None) -> list[int]:
    if label is not None:
        spelled = label_among(label, problem.classes)
        return [problem.classes.index(spelled)] if spelled in problem.classes else []
    if problem.positive is not None or problem.is_binary:
        return [problem.shown_class]
    # One model's classes fit side by side, where those of many methods would not.
    if view.source.is_cohort and len(problem.classes) <= _MOST_CLASSES:
        return list(range(len(problem.classes)))
    return []
