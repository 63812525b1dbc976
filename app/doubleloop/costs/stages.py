"""What each kind of stage takes. One that is not registered here leaves its job without an estimate."""

from dataclasses import replace
from functools import singledispatch

from doubleloop.costs.cost import Cost, side_by_side
from doubleloop.costs.rates import Unmeasured
from doubleloop.costs.tracks import TrackCosts
from doubleloop.stages.base import Stage
from doubleloop.stages.combination import CombinationStage
from doubleloop.stages.confound_check import ConfoundCheckStage
from doubleloop.stages.importance import ImportanceStage
from doubleloop.stages.inner import InnerStage
from doubleloop.stages.instability import InstabilityStage
from doubleloop.stages.learning_curve import LearningCurveStage
from doubleloop.stages.out_of_fold import OutOfFoldStage
from doubleloop.stages.outer import OuterStage
from doubleloop.stages.permutation import PermutationStage

# To read, weigh and score one member's predictions for one row.
_SECONDS_TO_COMBINE_A_ROW = 1e-6
_SECONDS_TO_COMBINE_A_MEMBER = 0.004
# A lone worker holds all of a small table's inner outputs and fits no out-of-fold cell. One of many holds few.
_SHARE_NOT_SPARED = 0.5
_MOST_ROWS_SPARED = 10_000
# To score one shuffled copy of the test rows, apart from predicting it.
_SECONDS_A_SHUFFLE = 2e-4
# Each copy is made, checked and converted whole, which on a wide table outweighs the rest.
_SECONDS_A_SHUFFLED_VALUE = 1e-8


@singledispatch
def cost_of(stage: Stage, costs: TrackCosts) -> Cost:
    """The cost of a stage's fits, from those of its track. Raises Unmeasured."""
    raise Unmeasured(stage.name)


@cost_of.register
def _inner(stage: InnerStage, costs: TrackCosts) -> Cost:
    return costs.search().times(len(stage.track.splits))


@cost_of.register
def _out_of_fold(stage: OutOfFoldStage, costs: TrackCosts) -> Cost:
    is_spared = costs.trainer.shortcuts and stage.track.has_spare_outputs and costs.shape.rows <= _MOST_ROWS_SPARED
    fitted = _SHARE_NOT_SPARED if is_spared else 1
    # Nothing waits for it but the combination, so it runs beside the outer fits.
    return replace(costs.out_of_fold().times(fitted * len(stage.track.splits)), span=0)


@cost_of.register
def _outer(stage: OuterStage, costs: TrackCosts) -> Cost:
    return costs.winner().times(stage.cells)


@cost_of.register
def _combination(stage: CombinationStage, costs: TrackCosts) -> Cost:
    of_member = _SECONDS_TO_COMBINE_A_MEMBER + _SECONDS_TO_COMBINE_A_ROW * costs.shape.rows * costs.shape.outputs
    return Cost(of_member * len(stage.track.members)).times(stage.cells)


@cost_of.register
def _confound_check(stage: ConfoundCheckStage, costs: TrackCosts) -> Cost:
    # One rival is the method again. The others are untuned and have a few columns, which is little beside that.
    return costs.double_loop().times(len(stage.track.splits))


@cost_of.register
def _permutations(stage: PermutationStage, costs: TrackCosts) -> Cost:
    _, parts = stage.shape
    return costs.double_loop().times(len(stage.track.splits) / parts).in_one_slot().times(stage.cells)


@cost_of.register
def _learning_curve(stage: LearningCurveStage, costs: TrackCosts) -> Cost:
    of_fractions = (replace(costs, share=fraction).double_loop() for fraction in stage.options["fractions"])
    return side_by_side(of_fractions).times(len(stage.track.splits))


@cost_of.register
def _importance(stage: ImportanceStage, costs: TrackCosts) -> Cost:
    shuffles = len(stage.options["sets"]) * stage.options["repeats"]
    of_members = side_by_side(member.whole_winner(shuffles) for member in costs.members())
    # A combination takes about half of its members.
    taken = of_members.times(0.5 if len(costs.members()) > 1 else 1)
    of_shuffle = _SECONDS_A_SHUFFLE + _SECONDS_A_SHUFFLED_VALUE * costs.shape.test_rows * costs.shape.columns
    return side_by_side([taken, Cost(shuffles * of_shuffle)]).in_one_slot().times(len(stage.track.splits))


@cost_of.register
def _instability(stage: InstabilityStage, costs: TrackCosts) -> Cost:
    # Each fit has as many rows as the whole table, and not only a training set's.
    on_all_rows = replace(costs, share=1 + costs.shape.test_rows / costs.shape.rows)
    return on_all_rows.double_loop().times(stage.cells)
