"""Grow the very trees of scikit-learn's builder, by any criterion, and send the test rows down them.

The trees are CART (Breiman, Friedman, Olshen and Stone 1984), and the forest is Breiman's (2001). For the same seed
they must equal those of `DepthFirstTreeBuilder` with `BestSplitter`, so the columns are drawn from its random stream.
"""

from typing import NamedTuple, Protocol

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled, compiled_method, inlined, part
from doubleloop_worker.training.shortcuts.trees.ordering import (
    SAME,
    Columns,
    divide,
    divide_in_order,
    order_by_rank,
    order_in_place,
)

LARGEST_SEED = 2**31 - 1
_EPSILON = np.finfo(float).eps


class Criterion(Protocol):
    """What judges the cuts of one node at a time. It is a NamedTuple of the targets, and of room to work in."""

    @compiled_method
    def needs_order(self) -> bool:
        """Whether its sums round, and so depend on the order of the rows."""

    @compiled_method
    def enter(self, rows: Array, weights: Floats) -> float:
        """Begin on the node of these rows, and give its impurity."""

    @compiled_method
    def best_cut(self, rows: Array, values: Array, weights: Floats, leaf: int, best: float) -> tuple[float, int]:
        """The merit of the first cut that beats `best` and all later ones, and the rows before it; or else 0 rows.

        The node's rows come in the order of their `values`. Each side must keep `leaf` of them.
        """

    @compiled_method
    def judge(self, rows: Array, left: int, weights: Floats, impurity: float) -> tuple[bool, float, float]:
        """Whether to keep the cut after `left` rows, and each side's impurity, or NaN if `enter` is to give it."""

    @compiled_method
    def add_leaf(self, rows: Array, weights: Floats, tested: Array, total: Floats) -> None:
        """Add the node's prediction to the lines of `total` for the `tested` rows."""


class Limits(NamedTuple):
    """The columns tried at a node, the fewest rows to split and in a leaf, and the most levels."""

    tried: int
    split: int
    leaf: int
    depth: int


class Draws(NamedTuple):
    """What each tree starts from: the rows' weights, and the state of the stream that draws its columns."""

    weights: Floats
    states: Ints


class _Room(NamedTuple):
    """The arrays that a tree works in."""

    # The columns that are constant in a node come first, and `constant` keeps their order for its descendants.
    columns: Ints
    constant: Ints
    ordered: Array
    keys: Array
    ticks: Ints
    random_state: Ints


@compiled
def add_trees(data: Columns, criterion: Criterion, limits: Limits, draws: Draws, test: Array, total: Floats) -> None:
    """Grow a tree for each draw, and add its predictions for the columns `test` to `total`."""
    width, count = data.ranks.shape
    room = _Room(
        np.empty(width, np.int64),
        np.empty(width, np.int64),
        np.empty(count, np.uint32),
        np.empty(count, np.float32),
        np.zeros(count // 64 + 1, np.int64),
        np.empty(1, np.int64),
    )
    rows = np.empty(count, np.uint32)
    tested = np.empty(len(total), np.uint32)
    for row in range(len(tested)):
        tested[row] = row
    for tree in range(len(draws.states)):
        weights = draws.weights[tree]
        room.random_state[0] = draws.states[tree]
        for column in range(width):
            room.columns[column] = column
        drawn = 0
        for row in range(count):
            rows[drawn] = row
            drawn += weights[row] > 0
        # Depth first. A node holds `rows[start:stop]` of the training rows and `tested[first:last]` of the test rows.
        waiting = [(0, drawn, 0, len(tested), 0, 0, np.nan)]
        while waiting:
            start, stop, first, last, depth, constants, known_impurity = waiting.pop()
            node = rows[start:stop]
            impurity = criterion.enter(node, weights)
            if not np.isnan(known_impurity):
                impurity = known_impurity
            if depth < limits.depth and len(node) >= limits.split and impurity > _EPSILON:
                column, threshold, constants = _best_split(data, criterion, limits, node, weights, constants, room)
                if column >= 0:
                    if criterion.needs_order():
                        left = divide_in_order(node, data.values[column], threshold)
                    else:
                        left = divide(node, data.values[column], threshold)
                    is_kept, of_left, of_right = criterion.judge(node, left, weights, impurity)
                    if is_kept:
                        middle = first + divide(tested[first:last], test[column], threshold)
                        waiting.append((start + left, stop, middle, last, depth + 1, constants, of_right))
                        waiting.append((start, start + left, first, middle, depth + 1, constants, of_left))
                        continue
            criterion.add_leaf(node, weights, tested[first:last], total)


@part
def _best_split(
    data: Columns, criterion: Criterion, limits: Limits, rows: Array, weights: Floats, inherited: int, room: _Room
) -> tuple[int, float, int]:
    """The best column, or -1, and its threshold; and how many columns are now known to be constant.

    Columns are drawn without replacement, until enough are tried and at least one of them varies in this node.
    """
    columns = room.columns
    ordered = rows if criterion.needs_order() else room.ordered[: len(rows)]
    best = -np.inf
    best_column = -1
    threshold = 0.0
    unseen = len(columns)
    visited = 0
    inherited_drawn = 0
    newly_constant = 0
    while unseen > inherited + newly_constant and (
        visited < limits.tried or visited <= newly_constant + inherited_drawn
    ):
        visited += 1
        place = inherited_drawn + _draw_below(unseen - newly_constant - inherited_drawn, room.random_state)
        if place < inherited:
            columns[inherited_drawn], columns[place] = columns[place], columns[inherited_drawn]
            inherited_drawn += 1
            continue
        place += newly_constant
        column = columns[place]
        values = data.values[column]
        if criterion.needs_order():
            order_in_place(rows, data, column, room.ticks, room.ordered, room.keys)
        else:
            order_by_rank(rows, data.ranks[column], data.rows[column], room.ticks, ordered)
        if values[ordered[-1]] <= values[ordered[0]] + SAME:
            columns[place] = columns[inherited + newly_constant]
            columns[inherited + newly_constant] = column
            newly_constant += 1
            continue
        unseen -= 1
        columns[place] = columns[unseen]
        columns[unseen] = column
        merit, left = criterion.best_cut(ordered, values, weights, limits.leaf, best)
        if left:
            best = merit
            best_column = column
            threshold = np.float64(values[ordered[left - 1]]) / 2 + np.float64(values[ordered[left]]) / 2
    for place in range(inherited):
        columns[place] = room.constant[place]
    for place in range(inherited, inherited + newly_constant):
        room.constant[place] = columns[place]
    return best_column, threshold, inherited + newly_constant


@inlined
def _draw_below(limit: int, random_state: Ints) -> int:
    """The next draw of Marsaglia's (2003) xorshift generator of 32 bits, as scikit-learn's `our_rand_r` has it."""
    state = random_state[0] or 1
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    state ^= (state << 5) & 0xFFFFFFFF
    random_state[0] = state
    return int(np.uint32(state & 0x7FFFFFFF) % np.uint32(limit))


@compiled
def draw_for_trees(seeds: Ints, weights: Floats, bootstrap: bool, cdf: Floats) -> Draws:
    """A forest's draws from its trees' seeds. A bootstrap follows the cumulative weights `cdf`, if it has any."""
    count = len(weights)
    draws = Draws(np.zeros((len(seeds), count)), np.empty(len(seeds), np.int64))
    for tree in range(len(seeds)):
        np.random.seed(seeds[tree])
        for row in range(count):
            if not bootstrap:
                draws.weights[tree, row] = weights[row]
            elif len(cdf):
                draws.weights[tree, _draw_by(cdf)] += 1
            else:
                draws.weights[tree, np.random.randint(0, count)] += 1
        np.random.seed(seeds[tree])
        draws.states[tree] = np.random.randint(0, LARGEST_SEED)
    return draws


@inlined
def _draw_by(cdf: Floats) -> int:
    """Draw a row by the cumulative weights, as `RandomState.choice` does."""
    low = 0
    high = len(cdf)
    draw = np.random.random()
    while low < high:
        middle = (low + high) // 2
        if cdf[middle] <= draw:
            low = middle + 1
        else:
            high = middle
    return low
