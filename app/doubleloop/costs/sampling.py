"""A few candidates that stand for all of a round's, so that a search of any size is costed at once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from doubleloop.costs.shape import spread
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe, locate
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.spec.base import Params
from doubleloop.stages.track import Track
from doubleloop.tasks.base import Task
from doubleloop.tuning.base import History, Round

_MOST_BLOCKS = 16
_MOST_OF_A_BLOCK = 8


@dataclass(frozen=True)
class Block:
    """Some recipes of a block whose cells share their work, and how many cells it has."""

    recipes: list[Recipe]
    cells: int


@dataclass(frozen=True)
class Sample:
    """Some of a round's blocks."""

    blocks: list[Block]
    block_count: int
    cells: int
    # How often the encoding, and then each step, is fitted on one fold if the blocks share them.
    step_runs: list[int]

    def singles(self) -> list["Sample"]:
        """Some of its candidates, each as if it were fitted alone."""
        recipes = [recipe for block in self.blocks for recipe in block.recipes]
        once = [1] * len(self.step_runs)
        return [Sample([Block([recipe], 1)], 1, 1, once) for recipe in spread(recipes, _MOST_BLOCKS)]


def sampled_rounds(track: Track, rows: float, classes: int) -> list[tuple[float, Sample]]:
    """For each round on folds of so many rows: the share of them that it fits on, and a sample of its candidates."""
    # Rounded, so that datasets of like size draw their candidates only once.
    rough_rows = 2 ** round(math.log2(rows))
    return _sampled_rounds(track.method.model_dump_json(), track.task, track.seed, rough_rows, classes)


@lru_cache(maxsize=64)
def _sampled_rounds(method: str, task: Task, seed: int, rows: int, classes: int) -> list[tuple[float, Sample]]:
    track = Track(ResolvedMethod.model_validate_json(method), task, [], seed, [])
    rounds = track.tuner.likely_rounds(History(seed, rows=rows, classes=classes)) if track.tuner else [Round([{}])]
    return [(each.share, sample_of(track, each.candidates)) for each in rounds]


def sample_of(track: Track, candidates: Sequence[Params]) -> Sample:
    """The sample of these candidates of a track."""
    method = track.method
    places = {key: locate(method, key) for key in set().union(*candidates)}
    axes = catalogue.estimators()[method.estimator].shared_axes
    apart = sorted(key for key, (step, _, name) in places.items() if step or name not in axes)
    by_block = defaultdict(list)
    for candidate in candidates:
        by_block[_values(candidate, apart)].append(candidate)
    blocks = [
        Block([track.recipe(candidate) for candidate in spread(block, _MOST_OF_A_BLOCK)], len(block))
        for block in spread(list(by_block.values()), _MOST_BLOCKS)
    ]
    step_runs = [1]
    earlier: list[str] = []
    for item in method.preprocess:
        so_far = earlier + [key for key, (step, _, _) in places.items() if step == item.step]
        # A step's shortcut does its work once for all values of its own parameters.
        deciding = earlier if catalogue.steps()[item.step].shortcut else so_far
        step_runs.append(len({_values(block[0], deciding) for block in by_block.values()}))
        earlier = so_far
    return Sample(blocks, len(by_block), len(candidates), step_runs)


def _values(candidate: Params, keys: Sequence[str]) -> str:
    return repr([candidate.get(key) for key in keys])
