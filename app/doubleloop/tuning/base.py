"""What a tuner is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from doubleloop.arrays import Floats
from doubleloop.errors import Fault
from doubleloop.learners.spec import PipelineSpec
from doubleloop.spec.base import Notice, Params, Request
from doubleloop.tasks.base import Task
from doubleloop.tasks.problem import Problem


@dataclass(frozen=True)
class Round:
    """Candidates that are proposed together, and tried on every inner fold of a split."""

    candidates: list[Params]
    # What each may spend, in rows or in a parameter's units, where rounds differ in that.
    resource: int | None = None
    # The share of each fold's training rows that they are fitted on.
    share: float = 1.0


@dataclass(frozen=True)
class Proposals:
    """The rounds of one split so far. A candidate's number is its place among those of all rounds."""

    rounds: Sequence[Round]

    @cached_property
    def candidates(self) -> list[Params]:
        """The candidates of all rounds, indexed by candidate number."""
        return [candidate for round in self.rounds for candidate in round.candidates]

    @cached_property
    def round_numbers(self) -> list[int]:
        """The round of each candidate."""
        return [number for number, round in enumerate(self.rounds) for _ in round.candidates]


@dataclass(frozen=True)
class History:
    """All that a tuner may know of one split. None of it comes from that split's test rows, or from another split."""

    seed: int
    rounds: Sequence[Round] = ()
    # For each round, its candidates' mean inner scores, with higher better, and NaN for one that failed.
    merits: Sequence[Floats] = ()
    # The training rows of an average inner fold, and the number of classes.
    rows: int = 0
    classes: int = 0


class Tuner(Request, ABC):
    """Proposes candidates round by round. Its fields are its options, and it keeps no state."""

    # Whether proposals depend on the history. If not, they follow from the spec, and are the same on every split.
    is_adaptive: ClassVar[bool] = False
    # Distributions whose version can change what it proposes.
    libraries: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def spaces(self) -> list[Params]:
        """What it searches: for each parameter a list of values or a range. A candidate is from one of these."""

    @abstractmethod
    def round_sizes(self, seed: int) -> list[int]:
        """The number of candidates in each round. It is known before any fit, so that progress has a total."""

    @abstractmethod
    def propose(self, history: History) -> Round | None:
        """The next round, or None after the last. The same history gives the same round."""

    @abstractmethod
    def describe(self, seed: int) -> str:
        """The end of the sentence "It was tuned ...", for the methods paragraph."""

    def parameters(self) -> list[str]:
        """The parameters that it sets, as its candidates order them."""
        return list(dict.fromkeys(key for space in self.spaces() for key in sorted(space)))

    def first_finalist(self, sizes: Sequence[int]) -> int:
        """The number of the first candidate that may win."""
        return 0

    def faults(self, pipeline: PipelineSpec, tasks: Sequence[Task]) -> Iterator[Fault]:
        """What is wrong with its own options, for this pipeline."""
        yield from ()

    def draw_notices(self, seed: int) -> list[Notice]:
        """Warnings about the candidates that this seed gives."""
        return []

    def notices(self, training: Problem) -> list[Notice]:
        """Warnings about tuning on these training rows."""
        return []


def as_settings(values: Mapping[str, object]) -> str:
    """The parameters as text, such as `C = 1, kernel = "rbf"`."""
    return ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
