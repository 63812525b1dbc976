"""The learning curve: each split tuned and fitted again on less of its training side."""

from typing_extensions import override

from doubleloop.arrays import Ints
from doubleloop.resampling.subsample import subsample
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup
from doubleloop.tasks.problem import Problem


def shrunk(problem: Problem, train: Ints, fraction: float, seed: int, split: int) -> Ints:
    """About this share of a split's training positions, by whole origins. A larger share holds a smaller."""
    return train if fraction == 1 else train[subsample(problem.subset(train), fraction, [seed, split])]


class LearningCurveStage(AnalysisStage):
    """An item is a split, and a part is a fraction of its training rows."""

    name = "learning_curve"
    product = "tuned_score"

    @property
    @override
    def shape(self) -> tuple[int, int]:
        return len(self.track.splits), len(self.options["fractions"])

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        work = self.searching(records)
        recipe = self.track.recipe({})
        for item, part in self.between(start, stop):
            split = self.track.splits[item].split
            whole, test = records.sides(split)
            train = shrunk(records.problem, whole, self.options["fractions"][part], self.track.seed, split)
            details = {"split": split, "is_shrunk": len(train) < len(whole)}
            work.groups.append(FitGroup(train, test, [[part]], {part: recipe}, {part: details}))
            work.places.append({"item": item})
        return work
