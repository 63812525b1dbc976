"""The log-rank criterion of a random survival forest (Ishwaran, Kogalur, Blackstone and Lauer 2008).

The trees must be those of scikit-survival's `RandomSurvivalForest`. It takes every distinct time for every cut. Here a
running form of the statistic rules most cuts out, and only those that might win are summed time by time. No node keeps
a curve: a leaf's is added to its test rows at once. The rows' weights are whole numbers, so counts are exact in any
order.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import inlined, part
from doubleloop_worker.training.shortcuts.trees.fenwick import add_at, sums_before
from doubleloop_worker.training.shortcuts.trees.ordering import SAME, SortingRoom, order_by_rank, sorting_room

# The columns of `steps`, which has a line for each time with an event in the node, from line 1 on. Line 0 is for the
# time before them. A row's step is the last at which it is at risk.
_AT_RISK, _EVENTS, _SPREAD, _LEFT_LEAVING, _LEFT_EVENTS = range(5)
# And the sums up to that step of: the hazard; the spread over the number at risk; and that over its square.
_HAZARD, _LINEAR, _SQUARE = range(5, 8)
# Far above the running form's relative rounding error.
_DOUBT = 1e-9
# With no more cuts than this, it is quicker to sum each time by time.
_FEW_CUTS = 6


class Times(NamedTuple):
    """The training rows' events, and their times as numbers of the distinct ones, with ranks as in `Columns`."""

    has_event: Array
    numbers: Ints
    ranks: Array
    rows: Array
    # For each distinct time, the times with an event from it on.
    event_times_left: Floats
    # For each time at which the curves are wanted, the number of distinct times up to it.
    wanted: Ints


class LogRank(NamedTuple):
    """The `Criterion` for survival: the times, and room for the node's steps and for the search of its cuts."""

    times: Times
    steps: Floats
    step_count: Ints
    step_times: Ints
    step_of_row: Array
    sorting: SortingRoom
    running: Floats
    bounds: Floats
    prediction: Floats

    @staticmethod
    def of(y: Array, wanted: Floats) -> "LogRank":
        """The criterion for these records. It predicts the risk, and then the chance to outlast each wanted time."""
        count = len(y)
        distinct, numbers = np.unique(y["time"], return_inverse=True)
        rows = np.argsort(numbers).astype(np.uint32)
        is_event_time = np.bincount(numbers, y["event"]) > 0
        times = Times(
            has_event=y["event"].astype(float),
            numbers=numbers,
            ranks=np.argsort(rows).astype(np.uint32),
            rows=rows,
            event_times_left=np.cumsum(is_event_time[::-1])[::-1].astype(float),
            wanted=np.searchsorted(distinct, wanted, side="right"),
        )
        return LogRank(
            times,
            steps=np.zeros((count + 2, 8)),
            step_count=np.zeros(1, np.int64),
            step_times=np.empty(count + 1, np.int64),
            step_of_row=np.empty(count, np.uint32),
            sorting=sorting_room(count),
            running=np.empty((count + 2, 2)),
            bounds=np.empty(count),
            prediction=np.empty(1 + len(wanted)),
        )

    def needs_order(self) -> bool:
        """Never."""
        return False

    def enter(self, rows: Array, weights: Floats) -> float:
        """Make the node's life table. Even a node without events draws its columns, so none counts as pure."""
        times = self.times
        steps = self.steps
        by_time = self.sorting.ordered[: len(rows)]
        order_by_rank(rows, times.ranks, times.rows, self.sorting)
        at_risk = 0.0
        for row in rows:
            at_risk += weights[row]
        step = 0
        start = 0
        while start < len(rows):
            stop = start
            events = 0.0
            while stop < len(rows) and times.numbers[by_time[stop]] == times.numbers[by_time[start]]:
                events += weights[by_time[stop]] * times.has_event[by_time[stop]]
                stop += 1
            if events:
                step += 1
                spread = (at_risk - events) / (at_risk - 1) * events if at_risk > 1 else 0.0
                self.step_times[step] = times.numbers[by_time[start]]
                steps[step, _AT_RISK] = at_risk
                steps[step, _EVENTS] = events
                steps[step, _SPREAD] = spread
                steps[step, _HAZARD] = steps[step - 1, _HAZARD] + events / at_risk
                steps[step, _LINEAR] = steps[step - 1, _LINEAR] + spread / at_risk
                steps[step, _SQUARE] = steps[step - 1, _SQUARE] + spread / (at_risk * at_risk)
            for row in by_time[start:stop]:
                self.step_of_row[row] = step
                at_risk -= weights[row]
            start = stop
        self.step_count[0] = step
        return np.inf

    def best_cut(self, rows: Array, values: Array, weights: Floats, leaf: int, best: float) -> tuple[float, int]:
        """The merit is the size of the standardised log-rank statistic between the two sides."""
        steps = self.steps[: self.step_count[0] + 1]
        cuts = 0
        for place in range(len(rows) - leaf):
            is_cut = (values[rows[place + 1]] > values[rows[place]] + SAME) & (place + 1 >= leaf)
            self.bounds[place] = np.inf if is_cut else -np.inf
            cuts += is_cut
        to_reach = max(best, 0.0) ** 2
        if cuts > _FEW_CUTS:
            to_reach = _bound_cuts(self, rows[: len(rows) - leaf], weights, to_reach)
        for step in range(len(steps)):
            steps[step, _LEFT_LEAVING] = 0
            steps[step, _LEFT_EVENTS] = 0
        best_left = 0
        moved = 0
        left_weight = 0.0
        for place in range(len(rows) - leaf):
            if self.bounds[place] < to_reach:
                continue
            for row in rows[moved : place + 1]:
                left_weight += weights[row]
                steps[self.step_of_row[row], _LEFT_LEAVING] += weights[row]
                steps[self.step_of_row[row], _LEFT_EVENTS] += weights[row] * self.times.has_event[row]
            moved = place + 1
            merit = _statistic(steps, left_weight)
            if merit > best:
                best = merit
                best_left = moved
        return best, best_left

    def judge(self, rows: Array, left: int, weights: Floats, impurity: float) -> tuple[bool, float, float]:
        """Every cut is kept."""
        return True, np.nan, np.nan

    def add_leaf(self, rows: Array, weights: Floats, tested: Array, total: Floats) -> None:
        """Add the Nelson-Aalen hazard, summed over the training rows' times of events; and the Kaplan-Meier curve."""
        if len(tested) == 0:
            return
        wanted = self.times.wanted
        risk = 0.0
        surviving = 1.0
        reached = 0
        for step in range(1, self.step_count[0] + 1):
            while reached < len(wanted) and wanted[reached] <= self.step_times[step]:
                reached += 1
                self.prediction[reached] = surviving
            hazard = self.steps[step, _EVENTS] / self.steps[step, _AT_RISK]
            risk += hazard * self.times.event_times_left[self.step_times[step]]
            surviving *= 1 - hazard
        for later in range(reached + 1, len(self.prediction)):
            self.prediction[later] = surviving
        self.prediction[0] = risk
        for row in tested:
            for place in range(len(self.prediction)):
                total[row, place] += self.prediction[place]


@inlined
def _statistic(steps: Floats, left_weight: float) -> float:
    """The left side's observed less its expected events, over the standard deviation of that (Mantel 1966)."""
    excess = 0.0
    variance = 0.0
    left_at_risk = left_weight
    for step in range(1, len(steps)):
        left_at_risk -= steps[step - 1, _LEFT_LEAVING]
        share = left_at_risk / steps[step, _AT_RISK]
        excess += steps[step, _LEFT_EVENTS] - steps[step, _EVENTS] * share
        variance += share * (1 - share) * steps[step, _SPREAD]
    return float(abs(excess / np.sqrt(variance)) if variance else -np.inf)


@part
def _bound_cuts(node: LogRank, rows: Array, weights: Floats, to_reach: float) -> float:
    """Write an upper bound of each cut's squared statistic to `bounds`, and give a value that the best one reaches.

    The variance is a sum over the left rows, less a sum over their pairs. A pair's term depends only on its earlier
    step, so a Fenwick tree over the steps gives a new row's terms with all the others in logarithmic time.
    """
    running = node.running[: node.step_count[0] + 2]
    for line in range(len(running)):
        running[line, 0] = 0
        running[line, 1] = 0
    left_weight = 0.0
    excess = 0.0
    over_rows = 0.0
    over_pairs = 0.0
    for place in range(len(rows)):
        row = rows[place]
        step = node.step_of_row[row]
        weight = weights[row]
        square = node.steps[step, _SQUARE]
        earlier_weight, of_earlier = sums_before(running, step)
        add_at(running, step, weight, weight * square)
        over_pairs += weight * (2 * of_earlier + (2 * (left_weight - earlier_weight) + weight) * square)
        over_rows += weight * node.steps[step, _LINEAR]
        excess += weight * (node.times.has_event[row] - node.steps[step, _HAZARD])
        left_weight += weight
        if node.bounds[place] < 0:
            continue
        variance = over_rows - over_pairs
        if variance > 2 * _DOUBT * over_rows:
            node.bounds[place] = (abs(excess) + _DOUBT * left_weight) ** 2 / (variance - _DOUBT * over_rows)
            at_least = max(abs(excess) - _DOUBT * left_weight, 0.0) ** 2 / (variance + _DOUBT * over_rows)
            to_reach = max(to_reach, at_least)
    return to_reach
