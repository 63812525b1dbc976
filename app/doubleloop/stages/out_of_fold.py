"""Each split's winner on each of that split's inner folds, for the combinations that it is a member of."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from typing_extensions import override

from doubleloop.stages.base import SearchRecords, Stage, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.inner_order import InnerOrder
from doubleloop.stages.winner import winner_of
from doubleloop.tuning.selection import NoWinner


class OutOfFoldStage(Stage):
    """A cell holds the predictions for one inner fold, by the split's winner as fitted on the other folds."""

    name = "out_of_fold"
    product = "out_of_fold"
    table = "out_of_fold_cells"
    outcome_columns = ("notes", "output")

    @cached_property
    def order(self) -> InnerOrder:
        """The order of its cells, which is that of a search with one candidate."""
        return InnerOrder([1], [facts.folds for facts in self.track.splits])

    @property
    @override
    def cells(self) -> int:
        return self.order.cells if self.track.keeps_out_of_fold else 0

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        tuned = self.track.order.tuned_splits(finished.get(InnerStage.name, 0))
        return sum(facts.folds for facts in self.track.splits[:tuned])

    @override
    def work(self, start: int, stop: int, records: SearchRecords) -> Work:
        work = Work([])
        for index, of_split in groupby(self.order.between(start, stop), attrgetter("split")):
            facts = self.track.splits[index]
            failure = None
            try:
                recipe = self.track.inner_recipe(winner_of(self.track, facts, records)[1])
            except NoWinner as reason:
                recipe = self.track.recipe({})
                failure = Outcome(error=str(reason))
            train, _ = records.sides(facts.split)
            folds = records.folds(facts.split)
            for cell in of_split:
                if failure:
                    work.outcomes[len(work.groups), 0] = failure
                fit, validation = folds[cell.fold]
                work.groups.append(FitGroup(train[fit], train[validation], [[0]], {0: recipe}))
                work.places.append({"split": facts.split, "fold": cell.fold})
        return work

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        return {"error": outcome.error, "output": outcome.output}

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return Outcome(notes=tuple(row["notes"] or ()), output=row["output"])

    @override
    def warnings(self, outcome: Outcome) -> Iterator[tuple[str, str]]:
        # A tuned method's inner cells made the same fits, and have warned already.
        return iter(()) if self.track.tuner else InnerStage(self.track).warnings(outcome)
