"""Instability: the method tuned and fitted on bootstrap samples, and each fit's prediction for every row."""

import numpy as np
from typing_extensions import override

from doubleloop.resampling.bootstrap import bootstrap_sample
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup


class InstabilityStage(AnalysisStage):
    """Item 0 is the fit on all rows, and each other a bootstrap sample. A cell's scores are its predictions."""

    name = "instability"
    product = "refitted_predictions"

    @property
    @override
    def shape(self) -> tuple[int, int]:
        return 1 + self.options["resamples"], 1

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        work = self.searching(records)
        work.options["class_code"] = self.options["class_code"]
        recipe = self.track.recipe({})
        every_row = np.arange(len(records.problem.y))
        for item, part in self.between(start, stop):
            train = bootstrap_sample(records.problem, [self.track.seed, item]) if item else every_row
            work.groups.append(FitGroup(train, every_row, [[part]], {part: recipe}, {part: {"resample": item}}))
            work.places.append({"item": item})
        return work
