"""Refuse the options that could have no effect on a table or a plot, rather than pass over them."""

from dataclasses import dataclass

from doubleloop.errors import Invalid, listed, unknown
from doubleloop.reports.rows import Scope
from doubleloop.services.results.comparisons import compare_whole
from doubleloop.services.results.curves import CURVE_METRICS, shown_classes
from doubleloop.services.results.grouping import groupings
from doubleloop.services.results.tuning import check_tuning_metric
from doubleloop.services.results.view import View

# The plots that take each option.
TAKEN_BY = {
    "weight": ("boxplot", "differences", "critical-difference", "origins", "forest", "confusion"),
    "label": (*CURVE_METRICS, "confusion"),
    "by": ("origins", "forest", *CURVE_METRICS),
    "rope": ("differences",),
    "scope": ("differences",),
}
OF_NO_METRIC = ("confusion", "splits", "features", "kaplan-meier", *CURVE_METRICS)


@dataclass(frozen=True)
class Subject:
    """The options that only some plots have."""

    label: str | None = None
    by: str | None = None
    rope: float | None = None
    scope: Scope | None = None


def refuse_idle_metric(view: View) -> None:
    """For a result that is the same under every metric, where `metric` can only choose among the datasets."""
    if view.filters.metric is not None and len(view.entries) == len(view.asked_entries):
        raise Invalid.at("metric", "This result is the same for every metric. Leave metric out.")


def check_plot_options(view: View, kind: str, subject: Subject) -> None:
    """Looks at no cell, so it serves for a link to a plot of an experiment that is still running."""
    filters = view.filters
    given = {"weight": filters.origins_once or None, **vars(subject)}
    for option, kinds in TAKEN_BY.items():
        if given[option] is not None and kind not in kinds:
            raise Invalid.at(option, f"The {kind} plot takes no {option}. Leave it out, or plot {listed(kinds)}.")
    if kind in ("critical-difference", "splits") and filters.method is not None:
        raise Invalid.at("method", f"The {kind} plot is of all the methods. Leave method out.")
    if kind in ("differences", "critical-difference"):
        compare_whole(view)
    if kind == "tuning":
        check_tuning_metric(view)
    if kind in OF_NO_METRIC and filters.metric != CURVE_METRICS.get(kind):
        refuse_idle_metric(view)
    if subject.by is not None:
        groupings(view, subject.by)
    if subject.label is not None and kind in CURVE_METRICS:
        shown_classes(view, kind, subject.label)
    elif subject.label is not None:
        labels = [label for entry in view.entries if entry.task.has_several_targets for label in entry.problem.classes]
        if subject.label not in labels:
            only = "A confusion matrix shows every class; label chooses among multi-label targets. Leave it out."
            raise Invalid.at("label", unknown("label", subject.label, labels) if labels else only)
