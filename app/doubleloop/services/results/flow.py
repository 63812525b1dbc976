"""The flow of rows: from the file, through the splits, to the test sets."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from doubleloop.errors import Invalid
from doubleloop.reports.rows import FlowRow
from doubleloop.services.experiments.definition import Entry
from doubleloop.services.results.table import Key, ResultTable
from doubleloop.services.results.view import View
from doubleloop.tasks.posing import pose


def refuse_method_and_split(view: View) -> None:
    """For a table that describes the data, and so is the same for every method and split."""
    for option in ("method", "split"):
        if getattr(view.filters, option) is not None:
            raise Invalid.at(option, f"This table describes the whole dataset. Leave {option} out.")


def flow(view: View) -> ResultTable:
    """How many of each dataset's rows were read, left out, only trained on, and tested."""
    refuse_method_and_split(view)

    def items(_: Key) -> Iterator[tuple[Key, Any]]:
        for entry in view.entries:
            for index, row in enumerate(_steps(entry)):
                yield (entry.index, index), {"dataset": entry.name, **row}

    return ResultTable(FlowRow, items)


def _steps(entry: Entry) -> Iterator[dict[str, Any]]:
    problem = entry.problem
    trained, tested = np.zeros((2, len(problem.y)), bool)
    for facts in entry.facts:
        train, test = entry.splits[facts.split]
        trained[train] = True
        tested[test] = True
    lost = {"read": entry.table.rows, "no_target": entry.table.rows - len(problem.y)}
    if problem.weights is not None:
        lost["no_weight"] = len(pose(entry.table, entry.spec.model_copy(update={"row_weight": None})).y) - len(
            problem.y
        )
        lost["no_target"] -= lost["no_weight"]
    for step, rows in lost.items():
        yield {"step": step, "rows": rows, "origins": None, "classes": None, "origins_by_class": None}
    parts = {"used": np.ones_like(tested), "in_no_split": ~(trained | tested), "only_trained": trained & ~tested}
    for step, chosen in (parts | {"tested": tested}).items():
        part = problem.subset(np.flatnonzero(chosen))
        by_class = dict(zip(part.classes, part.independent_class_counts().tolist(), strict=True))
        yield {
            "step": step,
            "rows": len(part.y),
            "origins": part.independent_count() if problem.origins else None,
            "classes": dict(zip(part.classes, part.class_counts().tolist(), strict=True)) or None,
            "origins_by_class": by_class if problem.origins and by_class else None,
        }
