"""What the stages that follow the inner loop share: they fit each split's winner on all its training rows."""

from collections.abc import Mapping

from typing_extensions import override

from doubleloop.learners.catalogue import is_external
from doubleloop.resampling.splits import SplitFacts
from doubleloop.spec.base import Params
from doubleloop.stages.base import SearchRecords, Stage, Work
from doubleloop.stages.batches import FitGroup, Outcome
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.track import Track
from doubleloop.tuning.base import Proposals
from doubleloop.tuning.selection import Choice, NoWinner, choose, complexity_of


class WinnerStage(Stage):
    """A stage that fits winners: a cell is one split, and is ready once that split has all its inner cells."""

    @property
    @override
    def cells(self) -> int:
        return 0 if is_external(self.track.method) or self.track.members else len(self.track.splits)

    @override
    def ready(self, finished: Mapping[str, int]) -> int:
        return self.track.order.tuned_splits(finished.get(InnerStage.name, 0))

    @override
    def work(self, start: int, stop: int, records: SearchRecords) -> Work:
        work = Work(self.track.metrics)
        for index, facts in enumerate(self.track.splits[start:stop]):
            params: Params = {}
            place: dict[str, object] = {"split": facts.split, "candidate": None, "inner_score": None, "ties": []}
            try:
                choice, params = winner_of(self.track, facts, records)
                if choice:
                    place |= vars(choice)
            except NoWinner as reason:
                work.outcomes[index, 0] = Outcome(error=str(reason))
            work.groups.append(FitGroup(*records.sides(facts.split), [[0]], {0: self.track.recipe(params)}))
            work.places.append(place)
        return work


def winner_of(track: Track, facts: SplitFacts, records: SearchRecords) -> tuple[Choice | None, Params]:
    """The choice on a split whose inner cells are in, with its parameters; none if it is not tuned. Raises NoWinner."""
    tuner = track.tuner
    if tuner is None:
        return None, {}
    finalists = range(tuner.first_finalist(track.round_sizes), sum(track.round_sizes))
    scores = records.inner_scores(facts.split, finalists, facts.folds)
    candidates = (track.fixed_proposals or Proposals(records.rounds(facts.split))).candidates
    if len(candidates) < finalists.stop:
        raise NoWinner("The job was deleted or started over, so this will never be committed.")

    def complexity(number: int) -> list[float]:
        return complexity_of(track.method, tuner.spaces(), track.task, candidates[number])

    choice = choose(scores, complexity if track.method.select == "one_standard_error" else None)
    return choice, candidates[choice.candidate]
