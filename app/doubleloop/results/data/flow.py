"""The flow of rows: from the file, through the splits, to the test sets."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Words
from doubleloop.results.base import DESCRIBES_THE_DATASET, ResultTable
from doubleloop.results.options import Options
from doubleloop.results.rows import Key, Rows, fields_of
from doubleloop.results.view import View
from doubleloop.tasks.posing import pose


class FlowRow(TypedDict):
    """How many of a dataset's rows reached one step on the way from the file to a test set, or were lost at it."""

    dataset: str
    # What the rows reached, or why they were lost.
    step: Literal[
        "read",
        "unmatched",
        "ineligible",
        "held_back",
        "no_target",
        "never_at_risk",
        "no_weight",
        "used",
        "in_no_split",
        "only_trained",
        "tested",
    ]
    # How many they are.
    rows: int
    # How many origins they come from.
    origins: int | None
    # The rows of each class.
    classes: dict[str, int] | None
    # The origins that have any of each class.
    origins_by_class: dict[str, int] | None
    # For a step of a derived dataset: the join, the criterion, or the choice of the rows that were held back.
    rule: str | None


def _flow(view: View, options: Options) -> Rows:
    def keyed(_: Key) -> Iterator[tuple[Key, Any]]:
        for entry in view.entries:
            steps = chain(_in_the_derivation(view.words, entry), _before_the_splits(entry), _in_the_splits(entry))
            for index, step in enumerate(steps):
                yield (entry.index, index), dict.fromkeys(fields_of(FlowRow)) | {"dataset": entry.name, **step}

    return Rows(FlowRow, keyed)


def _in_the_derivation(words: Words, entry: Entry) -> Iterator[dict[str, Any]]:
    history = entry.derived_from
    yield {"step": "read", "rows": history.rows_read if history else entry.table.rows}
    for step in history.steps if history else ():
        yield {"step": step.kind, "rows": step.removed, "rule": step.rule(words.name, words.value)}


def _before_the_splits(entry: Entry) -> Iterator[dict[str, Any]]:
    used = len(entry.problem.y)
    counts = {"no_target": entry.table.rows - used}
    if entry.problem.weights is not None:
        with_target = len(pose(entry.table, entry.spec.model_copy(update={"row_weight": None})).y)
        counts["no_target"] = entry.table.rows - with_target
        counts["no_weight"] = with_target - used
    if never_at_risk := len(entry.problem.never_at_risk):
        counts["no_target"] -= never_at_risk
        counts["never_at_risk"] = never_at_risk
    for step, rows in counts.items():
        yield {"step": step, "rows": rows}


def _in_the_splits(entry: Entry) -> Iterator[dict[str, Any]]:
    problem = entry.problem
    trained = np.zeros(len(problem.y), bool)
    tested = np.zeros(len(problem.y), bool)
    for facts in entry.facts:
        train, test = entry.splits[facts.split]
        trained[train] = True
        tested[test] = True
    steps = {
        "used": np.ones_like(tested),
        "in_no_split": ~(trained | tested),
        "only_trained": trained & ~tested,
        "tested": tested,
    }
    for step, reached in steps.items():
        part = problem.subset(np.flatnonzero(reached))
        origins_by_class = dict(zip(part.classes, part.independent_class_counts().tolist(), strict=True))
        yield {
            "step": step,
            "rows": len(part.y),
            "origins": part.independent_count() if problem.origins else None,
            "classes": dict(zip(part.classes, part.class_counts().tolist(), strict=True)) or None,
            "origins_by_class": origins_by_class if problem.origins and origins_by_class else None,
        }


FLOW = ResultTable(
    id="flow",
    title="Rows read, left out and tested",
    description="How many rows were read, left out, only trained on, and tested.",
    row_types=(FlowRow,),
    options=Options,
    heeds=(),
    refuses=DESCRIBES_THE_DATASET,
    build=_flow,
)
