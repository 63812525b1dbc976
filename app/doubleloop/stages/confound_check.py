"""What a method with confounds is held against, on each of its splits."""

from typing import Any

from typing_extensions import override

from doubleloop.learners import catalogue
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.stages.analysis import AnalysisStage
from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import FitGroup
from doubleloop.stages.searching import nameless

RIVALS = ("not_removed", "confounds_alone", "dummy")


class ConfoundCheckStage(AnalysisStage):
    """An item is a split, and a part is one of RIVALS. A method without confounds has no such cells."""

    name = "confound_check"
    product = "tuned_score"

    @property
    @override
    def shape(self) -> tuple[int, int]:
        items = len(self.track.splits) if self.track.method.confounds else 0
        return items, len(RIVALS)

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        work = self.searching(records)
        method = self.track.method
        problem = records.problem
        confounds = [index for index, column in enumerate(problem.columns) if column.name in problem.confounds]
        others = [index for index, column in enumerate(problem.columns) if column.name not in problem.confounds]
        # The method's steps and grid were chosen for many columns, so a few confounds get the estimator's defaults.
        untuned = Method(estimator=method.estimator, calibration=method.calibration, scale_target=method.scale_target)
        untuned.params = dict.fromkeys(catalogue.estimators()[method.estimator].at_most_features, 1)
        plain, dummy = (
            nameless(resolve_method(rival, [self.track.task], self.track.seed, len(confounds))[0])
            for rival in (untuned, Method(estimator="dummy"))
        )
        rivals: list[dict[str, Any]] = [
            {"columns": others},
            {"columns": confounds, "method": plain},
            {"columns": confounds, "method": dummy},
        ]
        for item, part in self.between(start, stop):
            split = self.track.splits[item].split
            details = {part: {"split": split, "is_shrunk": False, **rivals[part]}}
            work.groups.append(FitGroup(*records.sides(split), [[part]], {part: self.track.recipe({})}, details))
            work.places.append({"item": item})
        return work
