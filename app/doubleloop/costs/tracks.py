"""What one method's search and fits take on one outer split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean

from doubleloop.costs.cost import Cost, in_turn, side_by_side
from doubleloop.costs.fits import FoldCosts, Trainer, mean_cost
from doubleloop.costs.sampling import Sample, sampled_rounds
from doubleloop.costs.shape import Shape, spread
from doubleloop.learners import catalogue
from doubleloop.learners.recipes import variant_for
from doubleloop.methods.spec import Method
from doubleloop.resampling.splits import Splits
from doubleloop.stages.track import Track
from doubleloop.tasks import METRICS

_FOLDS_SEEN = 5


@dataclass(frozen=True)
class FoldShares:
    """The shares of a split's training rows that an average inner fold trains on, and tests."""

    train: float
    test: float

    @classmethod
    def of(cls, folds: Splits, rows: int) -> "FoldShares":
        """Those of these folds of so many rows."""
        sides = [folds[fold] for fold in spread(range(len(folds)), _FOLDS_SEEN)]
        return cls(fmean(len(train) for train, _ in sides) / rows, fmean(len(test) for _, test in sides) / rows)


@dataclass(frozen=True)
class TrackCosts:
    """The costs of a track on its average split, whose training rows may be cut to a `share`."""

    track: Track
    # The shape of the whole table, as a method sees it.
    shape_for: Callable[[Method], Shape]
    folds: FoldShares
    trainer: Trainer
    share: float = 1
    # Whether the dearest candidate is taken to win, and not an average one.
    is_cautious: bool = False

    @cached_property
    def shape(self) -> Shape:
        """The shape of an outer fit."""
        splits = self.track.splits
        rows = self.share * fmean(facts.train_rows for facts in splits)
        return self.shape_for(self.track.method).divided(rows, fmean(facts.test_rows for facts in splits))

    @cached_property
    def fold_count(self) -> float:
        """The inner folds of a split."""
        return fmean(facts.folds for facts in self.track.splits)

    def members(self) -> list["TrackCosts"]:
        """The costs of a combination's members; or else only these."""
        return [replace(self, track=member) for member in self.track.members.values()] or [self]

    def search(self) -> Cost:
        """Every candidate on every fold, round by round."""
        if self.track.tuner is None:
            return Cost()
        needs = METRICS[self.track.metrics[0]].needs
        costs = []
        for share, sample in self._on_inner_folds._rounds:
            shape = replace(self._fold_shape(share), with_scores=needs != "predictions")
            of_fold = self._fits.of(sample, shape, "inner", with_probabilities=needs == "probabilities")
            proposing = self.track.tuner.seconds_a_proposal * sample.cells
            costs += [Cost(proposing, proposing), of_fold.times(self.fold_count)]
        return in_turn(costs)

    def winner(self) -> Cost:
        """The winner's fit on all the training rows."""
        return self._of_winner(self.shape)

    def out_of_fold(self) -> Cost:
        """The winner's fit on each inner fold."""
        return self._on_inner_folds._of_winner(self._fold_shape(1)).times(self.fold_count)

    def whole_winner(self, test_copies: float) -> Cost:
        """The winner's fit as a whole model, and its predictions for so many copies of the test rows."""
        variant = variant_for(catalogue.estimators()[self.track.method.estimator], self.track.task)
        plain = self if variant.quick_fit else replace(self, trainer=replace(self.trainer, shortcuts=False))
        return plain._of_winner(self.shape.divided(self.shape.rows, test_copies * self.shape.test_rows))

    def double_loop(self) -> Cost:
        """The search and the winner's fit within one trainer; for a combination, those of its members."""
        costs = []
        for member in self.members():
            needs_folds = bool(self.track.members) and member.track.keeps_out_of_fold
            costs += [member.search(), member.out_of_fold() if needs_folds else Cost(), member.winner()]
        return side_by_side(costs).in_one_slot()

    @cached_property
    def _fits(self) -> FoldCosts:
        return FoldCosts(self.track.task, self.trainer)

    @cached_property
    def _rounds(self) -> list[tuple[float, Sample]]:
        return sampled_rounds(self.track, self._fold_shape(1).rows, self.shape.classes)

    @cached_property
    def _on_inner_folds(self) -> "TrackCosts":
        track = self.track
        if not track.tunes_without_threshold:
            return self
        return replace(self, track=replace(track, method=track.method.model_copy(update={"threshold": None})))

    def _fold_shape(self, share: float) -> Shape:
        rows = self.shape.rows
        return self.shape.divided(rows * self.folds.train * share, rows * self.folds.test)

    def _of_winner(self, shape: Shape) -> Cost:
        _, finalists = self._rounds[-1]
        costs = [self._fits.of(each, shape, "outer", with_probabilities=True) for each in finalists.singles()]
        cost = max(costs, key=lambda cost: cost.seconds) if self.is_cautious else mean_cost(costs)
        return cost.in_one_slot()
