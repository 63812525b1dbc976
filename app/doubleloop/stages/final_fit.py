"""The final model: the winner of an inner loop over all rows, fitted on all rows."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, ClassVar

from typing_extensions import override

from doubleloop.stages.base import Records, Work
from doubleloop.stages.batches import Outcome
from doubleloop.stages.winner import WinnerStage


def options_of_a_model(records: Records) -> dict[str, Any]:
    """What a final model's file depends on, beyond its recipe and its rows."""
    return {"missing_codes": records.missing_codes(), "skops": version("skops")}


class FinalFitStage(WinnerStage):
    """The stage that fits the final model. Its one cell holds that as a skops file. Nothing is scored."""

    name = "final_fit"
    product = "model"
    table = "final_fits"
    outcome_columns: ClassVar[tuple[str, ...]] = ("notes", "file", "terms")

    @override
    def work(self, start: int, stop: int, records: Records) -> Work:  # type: ignore[override]
        work = super().work(start, stop, records)
        work.places = [{name: place[name] for name in ("candidate", "inner_score")} for place in work.places]
        work.options = options_of_a_model(records)
        return work

    @override
    def row_of(self, candidate: int, outcome: Outcome) -> dict[str, Any]:
        return {"error": outcome.error, "file": outcome.output, "terms": outcome.terms}

    @override
    def outcome_in(self, row: Mapping[Any, Any]) -> Outcome:
        return Outcome(notes=tuple(row["notes"] or ()), output=row["file"], terms=row["terms"])
