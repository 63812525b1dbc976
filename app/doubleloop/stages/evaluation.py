"""External validation: a fitted final model, scored on another dataset."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from typing_extensions import override

from doubleloop.errors import NotFound
from doubleloop.stages.base import Records, Stage, Work
from doubleloop.stages.batches import FitGroup, Outcome


class EvaluationStage(Stage):
    """Its one cell holds the findings and the predictions. The option `dataset` is the id of the dataset to score."""

    name = "evaluation"
    product = "evaluation"
    table = "evaluation_cells"
    outcome_columns = ("findings", "truth", "weights", "output")

    @property
    @override
    def cells(self) -> int:
        return 1

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        return 1

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:
        no_rows = np.zeros(0, int)
        group = FitGroup(no_rows, no_rows, [[0]], {0: self.track.recipe({})})
        work = Work(self.track.metrics, [group], places=[{}], options=dict(self.options))
        try:
            work.inputs = records.validation(self.options["dataset"])
        except NotFound:
            work.outcomes[0, 0] = Outcome(error="The dataset was deleted before it was scored. Upload it again.")
        return work

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        return {"error": outcome.error, **outcome.columns}

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return Outcome(columns={name: row[name] for name in self.outcome_columns})
