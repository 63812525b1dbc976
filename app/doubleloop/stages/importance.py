"""Permutation importance: what each split's winner loses on its test rows when columns are shuffled."""

from functools import cached_property
from itertools import groupby
from operator import itemgetter

from typing_extensions import override

from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup
from doubleloop.stages.outer import OuterStage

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
        work = Work([self.metric], options={"repeats": self.options["repeats"]})
        for item, cells in groupby(self.between(start, stop), itemgetter(0)):
            outer = OuterStage(self.track).work(item, item + 1, records)
            parts = [part for _, part in cells]
            (fit,) = outer.groups
            split = self.track.splits[item].split
            # A split without a winner fails here as it did there.
            work.outcomes |= {
                (len(work.groups), part): failure for part in parts for failure in outer.outcomes.values()
            }
            details = {part: {"split": split, "sets": self.runs[part]} for part in parts}
            recipes = dict.fromkeys(parts, fit.recipes[0])
            work.groups.append(FitGroup(fit.train, fit.test, [[part] for part in parts], recipes, details))
            work.places.append({"item": item})
        return work
