"""One split's whole search in one process. The stages lay it out as they do for an experiment, so the two agree."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.learners.recipes import Recipe
from doubleloop.resampling.splits import Splits
from doubleloop.spec.base import Params
from doubleloop.stages.batches import Batch
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.track import Track
from doubleloop.stages.winner import winner_of
from doubleloop.tasks.problem import Problem
from doubleloop.tuning.base import Round
from doubleloop.tuning.selection import InnerScores, NoWinner
from doubleloop_worker.training.scored_fits import scored_fits
from doubleloop_worker.training.workspace import Workspace


@dataclass
class _InMemory:
    """The `SearchRecords` of one split."""

    problem: Problem
    train_and_test: tuple[Ints, Ints]
    inner_folds: Splits
    scores: InnerScores
    proposed: list[Round] = field(default_factory=list)

    def sides(self, split: int) -> tuple[Ints, Ints]:
        return self.train_and_test

    def folds(self, split: int) -> Splits:
        return self.inner_folds

    def inner_scores(self, split: int, candidates: range, folds: int) -> InnerScores:
        wanted = slice(candidates.start, candidates.stop)
        return InnerScores(self.scores.metric, self.scores.values[wanted], self.scores.failed[wanted], candidates.start)

    def rounds(self, split: int) -> list[Round]:
        return self.proposed

    def store_round(self, split: int, number: int, proposed: Round) -> Round:
        self.proposed.append(proposed)
        return proposed


@dataclass(frozen=True)
class Winner:
    """What a search chose: the tuned parameters, their recipe, and their mean inner score if any was tuned."""

    params: Params
    recipe: Recipe
    # The same, as it is fitted on an inner fold.
    inner_recipe: Recipe
    inner_score: float | None


def search(track: Track, sides: tuple[Ints, Ints], folds: Splits, space: Workspace, *, shortcuts: bool) -> Winner:
    """The winner on a track of one split. Raises NoWinner."""
    shape = track.order.firsts[-1], len(folds)
    scores = InnerScores(track.metrics[0], np.full(shape, np.nan), np.ones(shape, bool))
    records = _InMemory(space.problem, sides, folds, scores)
    inner = InnerStage(track)
    error = ""
    for first, stop in pairwise(track.order.firsts):
        work = inner.work(first * len(folds), stop * len(folds), records)
        batch = Batch(work.groups, inner.product, work.metrics, track.seed, shortcuts)
        for (group, candidate), outcome, _ in scored_fits(batch, space):
            place = (candidate, work.places[group]["fold"])
            error = error or outcome.error or ""
            if outcome.error is None:
                scores.values[place] = outcome.scores[0].value
                scores.failed[place] = False
            space.alive()
    try:
        choice, params = winner_of(track, track.splits[0], records)
    except NoWinner as reason:
        raise NoWinner(f"{reason} {error}".strip()) from None
    return Winner(params, track.recipe(params), track.inner_recipe(params), choice.inner_score if choice else None)
