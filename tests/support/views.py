"""Views of a few arrays, for testing results without a service."""

import numpy as np
import pytest

from doubleloop.errors import Invalid
from doubleloop.experiment.spec import DatasetEntry
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.rendering.figures import Look
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.results import PLOTS, TABLES
from doubleloop.results.in_memory import GivenCells, GivenEntry, scored_cell
from doubleloop.results.source import OuterResult
from doubleloop.results.view import Filters, View
from doubleloop.tasks.outputs import Output
from support.inspecting import Inspected


def view_of(frame, models, *, outer=None, metrics=None, name="d", **roles):
    """`models` has for each method a function from training and test rows to an Output, or to None if it fails.

    With `outer={}`, the splits are those that an experiment has by default.
    """
    inspected = Inspected(frame, **roles)
    problem = inspected.problem
    outer = {"kind": "kfold", "folds": 5} if outer is None else outer
    plan = plan_outer(problem, SplitSpec(**outer), 0, inspected.table)
    metrics = metrics or [problem.task.default_metric]
    spec = DatasetEntry(
        dataset=name, name=name, outer=plan.spec, metrics=metrics, **roles | {"task": problem.task.name}
    )
    methods = [
        ResolvedMethod(name=method, estimator="dummy" if method == "dummy" else "knn", preprocess=[])
        for method in models
    ]
    entry = GivenEntry(spec, methods, problem, plan.splits, lambda: inspected.table)
    cells = {}
    for position, model in enumerate(models.values()):
        outputs = [model(problem.rows[train], problem.rows[test]) for train, test in plan.splits]
        cells[0, position] = [
            OuterResult(split, None, "It failed.") if output is None else scored_cell(entry, split, output)
            for split, output in enumerate(outputs)
        ]
    return View(GivenCells(name, [entry], cells))


def of_risks(risks):
    """The model that gives each row this risk of the second class, whatever it is trained on."""
    risks = np.asarray(risks, float)
    return lambda train, test: Output((risks[test] >= 0.5).astype(int), probability=np.c_[1 - risks[test], risks[test]])


def of_columns(frame, *names):
    """A model for each of these columns of risks, by its name."""
    return {name: of_risks(frame[name]) for name in names}


def of_prevalence(y):
    """The model that gives every row the share of the second class among its training rows, as the dummy does."""
    y = np.asarray(y, float)
    return lambda train, test: of_risks(np.full(len(y), y[train].mean()))(train, test)


def _split_up(view, given):
    filters = {name: given.pop(name) for name in Filters.__annotations__ if name in given}
    return view.filtered(**filters), given


def table(view, name, **filters_and_options):
    view, options = _split_up(view, filters_and_options)
    return TABLES[name].rows(view, **options).as_list()


def plot(view, kind, format="svg", **filters_and_options):
    asked = PLOTS[kind].asked(*_split_up(view, filters_and_options))
    return PLOTS[kind].drawing(asked).image(asked.view, format, Look())


def refused(result, view, name, **filters_and_options):
    """The details, by pointer, with which `table` or `plot` is refused."""
    with pytest.raises(Invalid) as caught:
        result(view, name, **filters_and_options)
    return {"/" + "/".join(map(str, fault.path)): fault.detail for fault in caught.value.faults}
