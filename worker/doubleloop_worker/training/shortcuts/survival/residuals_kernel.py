"""Martingale residuals under Breslow's hazard, equal to the gradient in scikit-survival's boosting to the last bit.

Sorted sums would take linear time, but round otherwise, and so grow other trees. Here every sum takes its terms in the
order of the rows. Each term goes to all the sums that hold it in one pass, which the processor vectorises.
"""

from dataclasses import dataclass

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled


@dataclass(frozen=True)
class RiskSets:
    """Who is at risk at each distinct time of an event."""

    has_event: Array
    # For each row, the number of those times that it reaches.
    reached: Ints
    # The rows in the order of their times, and for each of those times the place of the first that reaches it.
    by_time: Ints
    firsts: Ints

    @classmethod
    def of(cls, y: Array) -> "RiskSets":
        """The risk sets of these records."""
        event_times = np.unique(y["time"][y["event"]])
        by_time = np.argsort(y["time"])
        reached = np.searchsorted(event_times, y["time"], side="right")
        return cls(y["event"].copy(), reached, by_time, np.searchsorted(y["time"][by_time], event_times))

    def residuals(self, risks: Floats) -> Floats:
        """Each row's event less its expected number of events, where `risks` are log relative hazards."""
        hazards = np.exp(risks)
        expected = np.empty(len(risks))
        expected[self.by_time] = _expected(hazards, hazards[self.by_time], self.has_event, self.reached, self.firsts)
        return np.asarray(self.has_event - expected)


@compiled
def _expected(hazards: Floats, hazards_by_time: Floats, has_event: Array, reached: Ints, firsts: Ints) -> Floats:
    """The rows' expected events, in the order of their times."""
    at_risk = np.zeros(len(firsts))
    for row in range(len(hazards)):
        hazard = hazards[row]
        for time in range(reached[row]):
            at_risk[time] += hazard
    expected = np.zeros(len(hazards))
    for row in range(len(hazards)):
        if has_event[row]:
            total = at_risk[reached[row] - 1]
            later_hazards = hazards_by_time[firsts[reached[row] - 1] :]
            later_expected = expected[firsts[reached[row] - 1] :]
            for later in range(len(later_hazards)):
                later_expected[later] += later_hazards[later] / total
    return expected


@compiled
def draw_in_turn(uniforms: Floats, wanted: int) -> Array:
    """Whether each row is among `wanted` that are drawn by selection sampling (Fan, Muller and Rezucha 1962)."""
    is_drawn = np.zeros(len(uniforms), np.bool_)
    for row in range(len(uniforms)):
        if uniforms[row] * (len(uniforms) - row) < wanted:
            is_drawn[row] = True
            wanted -= 1
    return is_drawn
