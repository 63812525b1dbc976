"""The permutation test: the whole double loop again, on labels in another order."""

import numpy as np
from typing_extensions import override

from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup

_NO_ROWS = np.zeros(0, int)


class PermutationStage(AnalysisStage):
    """An item is a permutation, and is one cell. With `by_split`, for a slow method, each split is a part."""

    name = "permutation_test"
    product = "permuted_score"

    @property
    @override
    def shape(self) -> tuple[int, int]:
        parts = len(self.track.splits) if self.options["by_split"] else 1
        return self.options["permutations"], parts

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        work = self.searching(records)
        splits = [facts.split for facts in self.track.splits]
        work.options |= {name: self.options[name] for name in ("scheme", "statistic")}
        recipe = self.track.recipe({})
        for item, part in self.between(start, stop):
            details = {"permutation": item, "splits": [splits[part]] if self.options["by_split"] else splits}
            work.groups.append(FitGroup(_NO_ROWS, _NO_ROWS, [[part]], {part: recipe}, {part: details}))
            work.places.append({"item": item})
        return work
