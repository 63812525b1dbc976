"""The final model of `best_of` or `ensemble`: the members' searches on all rows, and the fits of those it takes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from typing_extensions import override

from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.stages.final_fit import FinalFitStage, options_of_a_model
from doubleloop.stages.searching import searching

_OF_THE_CHOICE = ("params", "inner_score")


class CombinedFitStage(FinalFitStage):
    """Its one cell is all of that work, which the trainer lays out by itself."""

    name = "combined_fit"
    outcome_columns = (*FinalFitStage.outcome_columns, *_OF_THE_CHOICE)

    @property
    @override
    def cells(self) -> int:
        return 1 if self.track.members else 0

    @override
    def distributions(self) -> set[str]:
        return self.track.distributions()

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:  # type: ignore[override]
        work = searching(self.track, records, self.track.metrics[0])
        work.options |= options_of_a_model(records)
        work.groups.append(FitGroup(*records.sides(0), [[0]], {0: self.track.recipe({})}))
        work.places.append({})
        return work

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        return super().row_of(candidate, outcome) | outcome.columns

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return replace(super().outcome_in(row), columns={name: row[name] for name in _OF_THE_CHOICE})
