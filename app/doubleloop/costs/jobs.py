"""From the costs of a job's stages to the time that its user waits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from doubleloop.costs.cost import Cost, in_turn, side_by_side
from doubleloop.costs.stages import cost_of
from doubleloop.costs.tracks import TrackCosts
from doubleloop.stages.base import Stage

# What the service adds to the fits: to accept and to end a job, to start on a stage, and to store a cell.
_SECONDS_A_JOB = 0.05
_SECONDS_A_STAGE = 0.02
_SECONDS_A_SCORE = 5e-5
_SECONDS_AN_OUTPUT = 0.001


@dataclass(frozen=True)
class Capacity:
    """The slots that will do a job, and their mean speed, which is 1 on the reference machine."""

    slots: int
    speed: float

    def seconds_for(self, costs: Iterable[Cost]) -> float:
        """The time from the submission of these tracks to their end, if the slots do nothing else."""
        total = side_by_side(costs)
        shared_out = total.seconds / self.slots
        # Near the end some slots are idle, while others finish long fits.
        return _SECONDS_A_JOB + max(shared_out + total.span * (1 - 1 / self.slots) / 2, total.span) / self.speed


def track_cost(stages: Sequence[Stage], costs: TrackCosts) -> Cost:
    """The cost of one track's stages, with the service's own work on them. Raises Unmeasured."""
    parts = []
    for stage in stages:
        if stage.cells:
            storing = _SECONDS_AN_OUTPUT if "output" in stage.outcome_columns else _SECONDS_A_SCORE
            parts += [cost_of(stage, costs), Cost(_SECONDS_A_STAGE + storing * stage.cells, _SECONDS_A_STAGE)]
    return in_turn(parts)
