"""A method's inner loop and its winner's fit, on any split, within one trainer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.learners.catalogue import is_ensemble
from doubleloop.learners.recipes import Recipe
from doubleloop.methods.spec import ResolvedMethod
from doubleloop.resampling.spec import SplitSpec, dump, load
from doubleloop.resampling.splits import SplitFacts, Splits
from doubleloop.resampling.splitters import inner_folds
from doubleloop.stages.batches import Batch
from doubleloop.stages.track import Track
from doubleloop.tasks.problem import Features, place_of_stratum
from doubleloop.tuning.combining import Combination, Evidence, combine, ensemble_output, held_out, shares_in
from doubleloop.tuning.selection import NoWinner
from doubleloop_worker.training.fitting import Fit, Fitter
from doubleloop_worker.training.messages import describe_error
from doubleloop_worker.training.search import Winner, search
from doubleloop_worker.training.workspace import Workspace, needs_probabilities

T = TypeVar("T")


class Loop:
    """One method, which can be tuned and fitted on any split."""

    def __init__(self, batch: Batch, method: dict[str, Any]) -> None:
        self.batch = batch
        self.method = ResolvedMethod.model_validate(method | {"name": "method"})
        self._tracks: dict[SplitFacts, Track] = {}

    def fit(self, space: Workspace, split: int, train: Ints, test: Ints, *, is_shrunk: bool = False) -> Fit:
        """The winner of a search on the training rows, fitted on them all."""
        return self.fit_on_folds(space, split, train, test, self.needed_folds(space, split, train, is_shrunk=is_shrunk))

    def fit_on_folds(
        self, space: Workspace, split: int, train: Ints, test: Ints, folds: Splits, *, in_full: bool = False
    ) -> Fit:
        """The winner of a search on these folds of the training rows, fitted on them all."""
        return self.fit_recipe(space, self.winner(space, split, train, folds).recipe, train, test, in_full=in_full)

    @property
    def chooses(self) -> bool:
        """Whether it has anything to choose on inner folds."""
        return self.method.tuner() is not None

    def needed_folds(self, space: Workspace, split: int, train: Ints, *, is_shrunk: bool = False) -> Splits:
        """The inner folds of these training rows, or none if nothing is chosen."""
        return self.folds(space, split, train, is_shrunk=is_shrunk) if self.chooses else Splits.of([])

    def folds(self, space: Workspace, split: int, train: Ints, *, is_shrunk: bool = False) -> Splits:
        """The inner folds of these training rows, as the experiment makes them."""
        batch = self.batch
        training = space.problem.subset(train)
        inner = load(SplitSpec(**batch.options["inner"]))
        if is_shrunk:
            inner = inner.for_fewer_rows(training)
        inner.check_feasible(training, batch.table, "The training set")
        return inner_folds(training, dump(inner), batch.seed, split, batch.table)

    def winner(self, space: Workspace, split: int, train: Ints, folds: Splits) -> Winner:
        """What a search on these folds of the training rows chooses. Raises NoWinner."""
        batch = self.batch
        # Tracks are kept, as each works out its recipes only once.
        facts = SplitFacts(split, 0, 0, split, len(folds))
        if facts not in self._tracks:
            metrics = [batch.options["tuned_on"]]
            self._tracks[facts] = Track(self.method, space.problem.task, metrics, batch.seed, [facts])
        return search(self._tracks[facts], (train, train[:0]), folds, space, shortcuts=batch.shortcuts)

    def fit_recipe(self, space: Workspace, recipe: Recipe, train: Ints, test: Ints, *, in_full: bool = False) -> Fit:
        """One fit, with what the batch's metrics need; or `in_full`, with all that an outer cell stores."""
        batch = self.batch
        fold = space.fold(batch, train, test, outer=True)
        if in_full:
            fold = replace(fold, with_scores=True)
        with_probabilities = in_full or needs_probabilities(batch.metrics)
        fitted = Fitter(fold, shortcuts=batch.shortcuts, with_probabilities=with_probabilities).block([recipe])(recipe)
        space.alive()
        return fitted


class Member(Loop):
    """One member of a combination, as `stages/searching.py` describes it."""

    def __init__(self, batch: Batch, described: dict[str, Any]) -> None:
        super().__init__(batch, described["method"])
        self.columns: list[int] = described["columns"]
        self._keeps_out_of_fold = described["keeps_out_of_fold"]

    def space_in(self, whole: Workspace) -> Workspace:
        """The combination's workspace, with only this member's columns and with its own roles for them."""
        confounds = frozenset(self.method.confounds or ())
        stratum = self.method.strata
        keep = frozenset(self.method.keep or ())
        has_same_roles = confounds == whole.problem.confounds and not (stratum or keep)
        if len(self.columns) == len(whole.problem.features) and has_same_roles:
            return whole
        of_whole = whole.problem.columns
        columns = [of_whole[place] for place in self.columns]
        problem = replace(whole.problem, features=columns, confounds=confounds, stratum=stratum, keep=keep)
        narrow = whole.features.only(self.columns)
        features = Features(
            np.ascontiguousarray(narrow.matrix),
            narrow.numeric,
            any(column.missing for column in problem.numeric),
            narrow.levels,
            tuple(place for place, column in enumerate(problem.columns) if column.name in confounds),
            place_of_stratum(problem),
        )
        # Work is kept by its rows, so it cannot be shared between columns.
        return replace(whole, problem=problem, features=features, kept=None)

    def evidence(self, space: Workspace, winner: Winner, train: Ints, folds: Splits) -> Evidence:
        """The winner's inner score, and if the combination needs them its predictions for each fold."""
        if not self._keeps_out_of_fold:
            return Evidence(winner.inner_score)
        fits = (
            self.fit_recipe(space, winner.inner_recipe, train[fit], train[held], in_full=True) for fit, held in folds
        )
        return Evidence(winner.inner_score, [fitted.output for fitted in fits])


def members_in(batch: Batch) -> dict[str, Member]:
    """The members of the batch's combination, by name."""
    return {described["name"]: Member(batch, described) for described in batch.options["members"]}


@dataclass(frozen=True)
class Combined(Generic[T]):
    """A combination on one split. For each member that it takes, by name: the weight, the winner and its fit."""

    combination: Combination
    shares: dict[str, float]
    winners: dict[str, Winner]
    fits: dict[str, T]


class CombinedLoop(Loop):
    """`best_of` or `ensemble`, which runs the loops of its members."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch, batch.options["method"])
        self.members = members_in(batch)
        self.averages = is_ensemble(self.method)

    @property
    def chooses(self) -> bool:
        """It always chooses among its members."""
        return True

    def fit_on_folds(
        self, space: Workspace, split: int, train: Ints, test: Ints, folds: Splits, *, in_full: bool = True
    ) -> Fit:
        """The combination that these folds of the training rows choose, fitted on them all, and always in full."""

        def fit_member(member: Member, of_member: Workspace, recipe: Recipe) -> Fit:
            return member.fit_recipe(of_member, recipe, train, test, in_full=True)

        combined = self.combined(space, split, train, folds, fit_member)
        fits = list(combined.fits.values())
        if not self.averages:
            return fits[0]
        output = ensemble_output([fitted.output for fitted in fits], combined.combination.params, space.problem)
        return Fit(output, tuple(note for fitted in fits for note in fitted.notes), ())

    def combined(
        self, space: Workspace, split: int, train: Ints, folds: Splits, fit: Callable[[Member, Workspace, Recipe], T]
    ) -> Combined[T]:
        """Searches for each member's winner, combines them, and has `fit` fit those that are taken. Raises NoWinner."""
        spaces = {name: member.space_in(space) for name, member in self.members.items()}
        winners = {}
        evidence: dict[str, Evidence | None] = dict.fromkeys(self.members)
        errors = []
        for name, member in self.members.items():
            try:
                winners[name] = member.winner(spaces[name], split, train, folds)
                evidence[name] = member.evidence(spaces[name], winners[name], train, folds)
            except Exception as error:
                errors.append(describe_error(error))
        held = held_out(space.problem, train, folds)
        metric = self.batch.options["tuned_on"]
        fits: dict[str, T] = {}
        # A member whose last fit fails is passed over too, and the others are combined again.
        while any(evidence.values()):
            combination = combine(
                evidence, space.problem, held, metric, averages=self.averages, threshold=self.method.threshold
            )
            shares = shares_in(combination.params)
            for name in [name for name in shares if name not in fits]:
                try:
                    fits[name] = fit(self.members[name], spaces[name], winners[name].recipe)
                except Exception as error:
                    evidence[name] = None
                    errors.append(describe_error(error))
            if shares.keys() <= fits.keys():
                taken = {name: winners[name] for name in shares}
                return Combined(combination, shares, taken, {name: fits[name] for name in shares})
        raise NoWinner(f"Every member failed on this split. {errors[0]}")


def loop_of(batch: Batch) -> Loop:
    """The loop of the batch's method."""
    return CombinedLoop(batch) if "members" in batch.options else Loop(batch, batch.options["method"])
