"""What a tuner is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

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
    # The processor time that it takes to propose one candidate, where that counts beside a fit.
    seconds_a_proposal: ClassVar[float] = 0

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

    def likely_rounds(self, start: History) -> list[Round]:
        """Rounds like those that it will propose from an empty history, to estimate their cost before any fit."""
        history = start
        while proposed := self.propose(history):
            ties = np.zeros(len(proposed.candidates))
            history = replace(history, rounds=[*history.rounds, proposed], merits=[*history.merits, ties])
        return list(history.rounds)

    def settings_tried(self, seed: int) -> int:
        """How many candidates it tries on one split. One that comes back in a later round counts once."""
        return sum(self.round_sizes(seed))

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
