"""Find the options that can have no effect on a table or a plot, so that the answer can say so."""

from dataclasses import dataclass, replace

from doubleloop.errors import Invalid, unknown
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


def note_idle_metric(view: View) -> None:
    """For a result that is the same under every metric, where `metric` can only choose among the datasets."""
    if view.filters.metric is not None and len(view.entries) == len(view.asked_entries):
        view.pass_over("metric")


def check_plot_options(view: View, kind: str, subject: Subject) -> Subject:
    """The options that this plot uses. It looks at no cell, so it serves for a link to a running experiment's plot."""
    if view.filters.origins_once and kind not in TAKEN_BY["weight"]:
        view.pass_over("weight")
        view.filters = replace(view.filters, origins_once=False)
    labels = [label for entry in view.entries if entry.task.has_several_targets for label in entry.problem.classes]
    for option, value in vars(subject).items():
        # A confusion matrix shows every class, so there `label` only chooses among multi-label targets.
        is_used = kind in TAKEN_BY[option] and ((kind, option) != ("confusion", "label") or bool(labels))
        if value is not None and not is_used:
            view.pass_over(option)
            subject = replace(subject, **{option: None})
    if view.filters.method is not None and kind == "splits":
        view.pass_over("method")
    if view.filters.method is not None and kind == "critical-difference":
        raise Invalid.at("method", f"The {kind} plot is of all the methods. Leave method out.")
    if kind in ("differences", "critical-difference"):
        compare_whole(view)
    if kind == "tuning":
        check_tuning_metric(view)
    if kind in OF_NO_METRIC and view.filters.metric != CURVE_METRICS.get(kind):
        note_idle_metric(view)
    if subject.by is not None:
        groupings(view, subject.by)
    if subject.label is not None and kind in CURVE_METRICS:
        shown_classes(view, kind, subject.label)
    elif subject.label not in (None, *labels):
        raise Invalid.at("label", unknown("label", subject.label or "", labels))
    return subject
