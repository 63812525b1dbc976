"""The outer loop: each split's winner, measured on that split's test rows."""

from collections.abc import Iterator, Mapping
from typing import Any

from typing_extensions import override

from doubleloop.stages.batches import Outcome
from doubleloop.stages.winner import WinnerStage
from doubleloop.tasks.metrics.base import Score


class OuterStage(WinnerStage):
    """The testing stage: a cell holds one split's scores and test predictions."""

    name = "outer"
    product = "predictions"
    table = "outer_cells"
    outcome_columns = ("scores", "notes", "output", "terms")

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        scores = [[score.value, score.reason] for score in outcome.scores]
        return {"scores": scores or None, "error": outcome.error, "output": outcome.output, "terms": outcome.terms}

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        scores = tuple(Score(*pair) for pair in row["scores"])
        return Outcome(scores, None, tuple(row["notes"] or ()), row["output"], row["terms"])

    @override
    def warnings(self, outcome: Outcome) -> Iterator[tuple[str, str]]:
        yield from super().warnings(outcome)
        for score in dict.fromkeys(outcome.scores):
            if score.value is None:
                yield "undefined_score", f"{score.reason} Those splits are left out of its mean."
