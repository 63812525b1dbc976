"""Where predictions come from: an experiment's cells, an evaluation, or a few arrays."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from doubleloop.experiment.entry import Entry
from doubleloop.experiment.write_up import Subgrouping, Words, WriteUp
from doubleloop.results.rows import Key
from doubleloop.spec.base import Params
from doubleloop.tuning.base import Proposals

if TYPE_CHECKING:
    from doubleloop.results.view import TrackView


T = TypeVar("T")
ALL_SPLITS = range(2**31 - 1)


class OuterResult(NamedTuple):
    """One method's choice, scores and test predictions on one split."""

    split: int
    # The value and the reason for each of the entry's metrics. None if the fit failed.
    scores: Sequence[tuple[float | None, str | None]] | None
    error: str | None = None
    # The number of the candidate that won, its mean inner score, and the numbers of those that tied with it.
    candidate: int | None = None
    inner_score: float | None = None
    ties: Sequence[int] = ()
    # In the stored forms of `tasks/outputs.py` and `learners/terms.py`. Both are loaded only on request.
    output: bytes | None = None
    terms: bytes | None = None
    # What a combination chose, in place of a candidate. Its `ties` are positions among its members.
    params: Params | None = None


class OutOfFoldResult(NamedTuple):
    """A split's winner's predictions for one inner fold, in the stored form; or why its fit failed."""

    split: int
    fold: int
    error: str | None
    output: bytes | None


class InnerResult(NamedTuple):
    """One candidate's score on one fold, or the reason that it has none."""

    split: int
    fold: int
    candidate: int
    value: float | None
    reason: str | None


class AnalysisResult(NamedTuple):
    """The scores of one cell of an analysis or of a check of confounds. Its stage says what the numbers count."""

    item: int
    part: int
    scores: Sequence[float | None]
    error: str | None


@dataclass(frozen=True)
class Version:
    """Which job some results are of, and what tells a copy of them from a later one."""

    id: str = ""
    # Changes whenever its cells do.
    state: str = ""
    # How often its cells were thrown away or replaced. Pages from before and after that would mix two runs.
    restarts: int = 0


class Source(ABC):
    """The cells behind a view. Only outer cells must be given: by default nothing was tuned, and nothing is to come."""

    def __init__(self, name: str, entries: Sequence[Entry], route: str = "") -> None:
        self.name = name
        self.entries = entries
        self.methods = entries[0].methods
        # The path under which the API serves its results.
        self.route = route
        self.version = Version()
        # Whether every cell that workers compute is finished.
        self.is_trained = True
        # Whether these are one fitted model's predictions for rows that had no part in making it.
        self.is_cohort = False
        # Whether that cohort is locked, so that nothing may show a single row's outcome.
        self.is_locked = False
        # For each external track, by its key: how many splits it has been sent.
        self.received: Mapping[Key, int] = {}
        # Sentences that go under every plot, because a picture travels without its warnings.
        self.captions: Sequence[str] = ()
        self.words = Words()
        self.subgroups: Sequence[Subgrouping] = ()
        self._remembered: dict[Hashable, Any] = {}

    def write_up_as(self, write_up: WriteUp) -> None:
        """Takes on a study's words and subgroups. They change its results, so its version must be set by now."""
        self.words = write_up.words or Words()
        self.subgroups = write_up.subgroups or ()
        self.version = replace(self.version, state=f"{self.version.state} {write_up.stored()}")

    def remembered(self, key: Hashable, compute: Callable[[], T]) -> T:
        """The value for this key, which is computed once. It is for what several parts of a report need."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        return cast(T, self._remembered[key])

    @abstractmethod
    def outer_cells(
        self, track: "TrackView", splits: range, *, outputs: bool = False, terms: bool = False
    ) -> Iterator[OuterResult]:
        """The track's finished outer cells among these splits, in order."""

    def inner_cells(
        self, track: "TrackView", splits: range, after: Key = (), *, only_failed: bool = False
    ) -> Iterator[InnerResult]:
        """The track's finished inner cells among these splits, in order, past the split, fold and candidate `after`."""
        return iter(())

    def out_of_fold_cells(
        self, track: "TrackView", splits: range, *, only_failed: bool = False
    ) -> Sequence[OutOfFoldResult]:
        """The track's finished out-of-fold cells among these splits, in order. Only members have any."""
        return ()

    def candidate_means(self, track: "TrackView", splits: range) -> dict[int, float]:
        """Each candidate's mean over the finished folds of these splits. A candidate with a failed fit has none."""
        return {}

    def proposals(self, track: "TrackView", split: int, candidate: int = 0) -> Proposals:
        """The candidates that the tuner has proposed for a split, at least up to the one with this number."""
        return track.track.fixed_proposals or Proposals([])

    def confound_cells(self, track: "TrackView") -> Sequence[AnalysisResult]:
        """The finished fits of the rivals that check the track's confounds."""
        return ()

    def has_failures(self, track: "TrackView") -> bool:
        """Whether any of the track's inner or outer cells failed."""
        return any(cell.error for cell in self.outer_cells(track, ALL_SPLITS))

    def seconds(self, track: "TrackView") -> float:
        """How long the track's whole double loop took. It is infinite if that was not timed."""
        return math.inf

    def records_terms(self) -> bool:
        """Whether the outer fits say which columns they kept, as those of release 0.1.0 do not."""
        return True
