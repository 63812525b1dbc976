"""Permutation importance: what each split's winner loses on its test rows when columns are shuffled."""

from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any

from typing_extensions import override

from doubleloop.learners.catalogue import is_ensemble
from doubleloop.resampling.splits import SplitFacts
from doubleloop.spec.base import Params
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.stages.searching import described_members
from doubleloop.stages.winner import winner_of
from doubleloop.tuning.combining import shares_in
from doubleloop.tuning.selection import NoWinner

# So that a unit can end, and another job have its turn, within a split of a wide table.
_SETS_A_CELL = 128


class ImportanceStage(AnalysisStage):
    """An item is a split, and a part is a run of the option `sets`: the columns that are shuffled together."""

    name = "importance"
    product = "importance"

    @cached_property
    def runs(self) -> list[list[list[int]]]:
        """The sets of each part. A set holds positions in the method's matrix."""
        sets = self.options["sets"]
        return [sets[start : start + _SETS_A_CELL] for start in range(0, len(sets), _SETS_A_CELL)]

    @property
    @override
    def shape(self) -> tuple[int, int]:
        return len(self.track.splits), len(self.runs)

    @override
    def group_size(self, position: int) -> int:
        return len(self.runs)

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        track = self.track
        work = Work([self.metric], options={"repeats": self.options["repeats"]})
        if track.members:
            work.options |= {"members": described_members(track, records), "averages": is_ensemble(track.method)}
        for item, cells in groupby(self.between(start, stop), itemgetter(0)):
            facts = track.splits[item]
            parts = [part for _, part in cells]
            params: Params = {}
            of_split: dict[str, Any] = {"split": facts.split}
            try:
                _, params = winner_of(track, facts, records)
                if track.members:
                    of_split |= self._combination(facts, records)
            except NoWinner as reason:
                # A split without a winner fails here as it did there.
                work.outcomes |= {(len(work.groups), part): Outcome(error=str(reason)) for part in parts}
            details = {part: {**of_split, "sets": self.runs[part]} for part in parts}
            recipes = dict.fromkeys(parts, track.recipe(params))
            work.groups.append(FitGroup(*records.sides(facts.split), [[part] for part in parts], recipes, details))
            work.places.append({"item": item})
        return work

    def _combination(self, facts: SplitFacts, records: Records) -> dict[str, Any]:
        """On one split: the name, weight and winning parameters of each member that was taken, and any threshold."""
        tested = records.outer_outcome(facts.split)
        if tested.error:
            raise NoWinner(tested.error)
        shares = shares_in(tested.columns["params"])
        winners = [
            {
                "name": member.method.name,
                "weight": shares[member.method.name],
                "params": winner_of(member, facts, records.of_method(position))[1],
            }
            for position, member in self.track.members.items()
            if member.method.name in shares
        ]
        return {"winners": winners, "threshold": tested.columns["params"].get("threshold")}
