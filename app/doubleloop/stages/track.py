"""One method on one dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from doubleloop.learners import catalogue
from doubleloop.learners.recipes import Recipe, recipe_of
from doubleloop.methods.members import member_positions
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.methods.thresholds import tunes_without_threshold
from doubleloop.resampling.splits import SplitFacts
from doubleloop.spec.base import Params
from doubleloop.stages.inner_order import InnerOrder
from doubleloop.tasks.base import Task
from doubleloop.tuning.base import History, Proposals, Tuner


@dataclass(frozen=True)
class Blocks:
    """A round's recipes by candidate number, and those numbers in blocks that share most of their work."""

    recipes: dict[int, Recipe]
    numbers: list[list[int]]


@dataclass(frozen=True)
class Track:
    """One method on one dataset: all that its stages know before any fit."""

    method: ResolvedMethod
    task: Task
    metrics: Sequence[str]
    seed: int
    splits: Sequence[SplitFacts]
    # For a combination: the tracks of its members, by their positions among the methods.
    members: Mapping[int, "Track"] = field(default_factory=dict)
    # Whether a combination needs its winners' predictions on the inner folds.
    keeps_out_of_fold: bool = False

    @cached_property
    def tuner(self) -> Tuner | None:
        """The method's tuner, or None if it is not tuned."""
        return self.method.tuner()

    @cached_property
    def round_sizes(self) -> list[int]:
        """The number of candidates in each round of a split."""
        return self.method.round_sizes(self.seed)

    @cached_property
    def order(self) -> InnerOrder:
        """The order of its inner cells."""
        return InnerOrder(self.round_sizes, [facts.folds for facts in self.splits])

    @cached_property
    def fixed_proposals(self) -> Proposals | None:
        """The candidates of every split; or None where each split has its own, which are stored."""
        if self.tuner and self.tuner.is_adaptive:
            return None
        only = self.tuner and self.tuner.propose(History(self.seed))
        return Proposals([only] if only else [])

    @cached_property
    def fixed_blocks(self) -> Blocks | None:
        """The blocks of `fixed_proposals`."""
        return self.blocks(self.fixed_proposals.candidates, 0) if self.fixed_proposals else None

    @cached_property
    def has_spare_outputs(self) -> bool:
        """Whether its inner cells are to give all that an out-of-fold cell stores, as that costs them no more."""
        if not (self.keeps_out_of_fold and self.tuner):
            return False
        needs = self.task.metrics[self.metrics[0]].needs
        has_scores = any(metric.needs != "predictions" for metric in self.task.metrics.values())
        if has_scores and needs == "predictions":
            return False
        calibration = self.method.calibration
        if calibration and calibration.probabilities_only:
            return needs == "probabilities"
        is_exact_anyway = calibration is not None or self.inner_recipe({}).threshold is not None
        return is_exact_anyway or not catalogue.estimators()[self.method.estimator].is_slower_if_exact

    def distributions(self) -> set[str]:
        """The plug-ins and the optional libraries that a worker needs for it."""
        needed = catalogue.distributions_of(self.method, self.task) | set(self.tuner.libraries if self.tuner else ())
        return needed.union(*(member.distributions() for member in self.members.values()))

    def recipe(self, candidate: Params) -> Recipe:
        """The pipeline with these tuned parameters."""
        return recipe_of(self.method, candidate, self.task, self.seed)

    @property
    def tunes_without_threshold(self) -> bool:
        """Whether its inner fits leave out its threshold, which cannot change the score that they are for."""
        return bool(self.metrics) and tunes_without_threshold(self.method, self.task.metrics[self.metrics[0]])

    def inner_recipe(self, candidate: Params) -> Recipe:
        """The pipeline with these tuned parameters, as it is fitted on an inner fold."""
        recipe = self.recipe(candidate)
        return replace(recipe, threshold=None) if self.tunes_without_threshold else recipe

    def blocks(self, candidates: Sequence[Params], first: int) -> Blocks:
        """The recipes and blocks of these candidates, which are numbered from `first` on."""
        recipes = dict(enumerate(map(self.inner_recipe, candidates), first))
        axes = catalogue.estimators()[self.method.estimator].shared_axes
        keys = {number: (recipe.step_keys, recipe.estimator.key(without=axes)) for number, recipe in recipes.items()}
        # Sorted by their steps, so that blocks with the same preprocessing follow one another.
        numbers = sorted(keys, key=lambda number: keys[number])
        return Blocks(recipes, [list(block) for _, block in groupby(numbers, key=lambda number: keys[number])])


def tracks_of(
    methods: Sequence[ResolvedMethod], task: Task, metrics: Sequence[str], seed: int, splits: Sequence[SplitFacts]
) -> list[Track]:
    """A track for each of an experiment's methods on one dataset."""
    tracks = [
        Track(method, task, metrics, seed, splits, keeps_out_of_fold=_is_needed_out_of_fold(method, methods))
        for method in methods
    ]
    return [
        replace(track, members={position: tracks[position] for position in member_positions(track.method, methods)})
        for track in tracks
    ]


def _is_needed_out_of_fold(method: ResolvedMethod, methods: Sequence[ResolvedMethod]) -> bool:
    """An ensemble needs the predictions. To pick the best, a score will do, and a tuned method has one already."""
    combinations = [other for other in methods if method.name in (other.members or ())]
    return any(catalogue.is_ensemble(other) or not method.tuner() for other in combinations)
