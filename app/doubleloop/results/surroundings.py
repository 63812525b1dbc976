"""What is known of an experiment beyond its cells: how its run went, and what was done with it afterwards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from doubleloop.data.deriving.history import Step
from doubleloop.prediction.findings import Findings
from doubleloop.spec.base import Notice

if TYPE_CHECKING:
    from doubleloop.results.analyses.base import Analysis
    from doubleloop.results.view import View

# The warnings that a cohort is not external.
SPOILT_VALIDATION = ("trained_on_rows", "trained_on_origins")


@dataclass(frozen=True)
class Run:
    """How the run of an experiment went."""

    # Sentences on what has gone wrong so badly that a reader must know it first.
    alerts: Sequence[str] = ()
    warnings: Sequence[Notice] = ()
    failed_cells: int = 0
    versions: Mapping[str, str] | None = None


@dataclass(frozen=True)
class AnalysisJob:
    """An analysis that was asked for. It has results only once it has succeeded."""

    kind: str
    method: str
    dataset: str
    warnings: Sequence[Notice]
    results: "Analysis[Any] | None"
    # Why it has none.
    reason: str | None
    # The name of its author's key, unless that owns the experiment.
    added_by: str | None = None


@dataclass(frozen=True)
class Tries:
    """How many tries there were on some rows and their target, and where one of them stands."""

    count: int = 1
    # Those that have a score of the same kind as this one's. It is itself among both.
    compared: int = 1
    is_best: bool | None = None


@dataclass(frozen=True)
class ExternalValidation:
    """A final model's findings on another cohort, and a way to open its predictions there."""

    method: str
    trained_on: str
    findings: Findings
    open_view: Callable[[], "View"]
    # The ids of the evaluation and of its model, and the names of the datasets that updated that model.
    id: str = ""
    model: str = ""
    updated_on: Sequence[str] = ()
    tries: Tries | None = None
    # For a locked cohort: how its rows were chosen.
    held_back: Step | None = None
    # The name of its author's key, unless that owns both the model and the experiment.
    added_by: str | None = None

    @property
    def is_spoilt(self) -> bool:
        """Whether the model had seen some of these rows or origins."""
        return any(warning.code in SPOILT_VALIDATION for warning in self.findings.warnings)

    @property
    def is_independent(self) -> bool:
        """Whether its rows were neither analysed before, nor drawn at random from the study's own."""
        is_random_share = self.held_back is not None and self.held_back.fraction is not None
        was_seen = any(warning.code == "seen_before" for warning in self.findings.warnings)
        return not (self.is_spoilt or is_random_share or was_seen)


def of_author(what: str, added_by: str | None) -> list[str]:
    """Any sentence that names a colleague, whose work must not pass for that of the report's owner."""
    return [f"This {what} was added by \u201c{added_by}\u201d."] if added_by else []


class Study:
    """The study around some cells. This one knows nothing more, as suits an evaluation or a test's arrays."""

    def state(self) -> str:
        """A text that changes whenever its analyses, final models or evaluations do, or the tries beside it."""
        return ""

    def authors(self) -> Sequence[str]:
        """The names of the keys that have worked on it, if there are several."""
        return ()

    def run(self) -> Run:
        """How the run went."""
        return Run()

    def analyses(self) -> Sequence[AnalysisJob]:
        """The analyses that were asked for, oldest first."""
        return ()

    def tries(self, entry: int) -> Tries | None:
        """The tries on the rows and the target of the entry at this position, if there is a record."""
        return None

    def validations(self) -> Sequence[ExternalValidation]:
        """The finished evaluations of all the final models, oldest first."""
        return ()
