"""The splits and folds of a new job, and the rows that store them."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from typing import Any

from doubleloop.resampling.plan import InnerPlan, OuterPlan
from doubleloop.resampling.splits import SplitFacts
from doubleloop.store.models import Base, InnerFolds, Plan
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class PlannedEntry:
    """A dataset, by its serial, with its problem and the splits of both loops."""

    dataset: int
    problem: Problem
    outer: OuterPlan
    inner: InnerPlan

    @cached_property
    def facts(self) -> list[SplitFacts]:
        """Of the splits that are run, each with its number of folds. Those of a preview stand in for the rest."""
        made = [replace(facts, folds=n) for facts, n in zip(self.outer.chosen, self.inner.fold_counts, strict=True)]
        return list(islice(cycle(made), len(made) + self.outer.unmade))


def plan_rows(entries: Mapping[int, PlannedEntry]) -> dict[type[Base], list[dict[str, Any]]]:
    """The rows of each table, for entries that are given by their index in the spec."""
    plans = [
        {
            "entry": index,
            "dataset": entry.dataset,
            "fingerprint": entry.problem.fingerprint(),
            "facts": list(map(astuple, entry.facts)),
            "splits": entry.outer.splits.to_bytes(),
        }
        for index, entry in entries.items()
    ]
    folds = [
        {"entry": index, "split": split, "folds": built.to_bytes()}
        for index, entry in entries.items()
        for split, built in entry.inner.built.items()
    ]
    return {Plan: plans, InnerFolds: folds}
