"""Grow the very trees of scikit-learn's builder, by any criterion, and send the test rows down them.

The trees are CART (Breiman, Friedman, Olshen and Stone 1984), and the forest is Breiman's (2001). For the same seed
they must equal those of `DepthFirstTreeBuilder` with `BestSplitter`, so the columns are drawn from its random stream.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled, compiled_method, inlined
from doubleloop_worker.training.shortcuts.trees.ordering import (
    SAME,
    Columns,
    SortingRoom,
    divide,
    divide_in_order,
    order_by_rank,
    order_in_place,
    sorting_room,
)

LARGEST_SEED = 2**31 - 1
NO_RECORD = np.empty((0, 3))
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


# A node holds `rows[start:stop]` of the training rows and `tested[first:last]` of the test rows. It knows how many
# columns were constant in its parent, and perhaps its impurity.
_NODE = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "first", "last", "depth", "constants")] + [("impurity", float)]
)


class _Room(NamedTuple):
    """The arrays that a tree works in."""

    rows: Array
    tested: Array
    waiting: Array
    # The columns that are constant in a node come first, and `constant` keeps their order for its descendants.
    columns: Ints
    constant: Ints
    sorting: SortingRoom
    random_state: Ints


@compiled
def add_trees(
    data: Columns, criterion: Criterion, limits: Limits, draws: Draws, test: Array, total: Floats, record: Floats
) -> int:
    """Grow a tree for each draw, and add its predictions for the columns `test` to `total`.

    It gives the number of the last tree's nodes. If `record` has lines, it gets one for each of them, depth first: the
    node's column or -1, its threshold, and its number of rows.
    """
    width, count = data.ranks.shape
    room = _Room(
        rows=np.empty(count, np.uint32),
        tested=np.empty(len(total), np.uint32),
        waiting=np.empty(min(limits.depth, count) + 2, _NODE),
        columns=np.empty(width, np.int64),
        constant=np.empty(width, np.int64),
        sorting=sorting_room(count),
        random_state=np.empty(1, np.int64),
    )
    for row in range(len(total)):
        room.tested[row] = row
    nodes = 0
    for tree in range(len(draws.states)):
        room.random_state[0] = draws.states[tree]
        nodes = _add_tree(data, criterion, limits, draws.weights[tree], test, total, record, room)
    return nodes


@inlined
def _add_tree(
    data: Columns,
    criterion: Criterion,
    limits: Limits,
    weights: Floats,
    test: Array,
    total: Floats,
    record: Floats,
    room: _Room,
) -> int:
    """Grow one tree depth first, the left side before the right, and give the number of its nodes."""
    for column in range(len(room.columns)):
        room.columns[column] = column
    drawn = 0
    for row in range(len(weights)):
        room.rows[drawn] = row
        drawn += weights[row] > 0
    _set_node(room.waiting[0], 0, drawn, 0, len(total), 0, 0, np.nan)
    waiting = 1
    nodes = 0
    while waiting:
        waiting -= 1
        nodes += 1
        node = room.waiting[waiting]
        start = node.start
        first = node.first
        rows = room.rows[start : node.stop]
        tested = room.tested[first : node.last]
        impurity = criterion.enter(rows, weights)
        if not np.isnan(node.impurity):
            impurity = node.impurity
        if node.depth < limits.depth and len(rows) >= limits.split and impurity > _EPSILON:
            column, threshold, constants = _best_split(data, criterion, limits, rows, weights, node.constants, room)
            if column >= 0:
                if criterion.needs_order():
                    left = divide_in_order(rows, data.values[column], threshold)
                else:
                    left = divide(rows, data.values[column], threshold)
                is_kept, of_left, of_right = criterion.judge(rows, left, weights, impurity)
                if is_kept:
                    middle = first + divide(tested, test[column], threshold)
                    depth = node.depth + 1
                    _set_node(node, start + left, node.stop, middle, node.last, depth, constants, of_right)
                    _set_node(room.waiting[waiting + 1], start, start + left, first, middle, depth, constants, of_left)
                    waiting += 2
                    _record_node(record, nodes - 1, column, threshold, len(rows))
                    continue
        criterion.add_leaf(rows, weights, tested, total)
        _record_node(record, nodes - 1, -1, 0.0, len(rows))
    return nodes


@inlined
def _record_node(record: Floats, number: int, column: int, threshold: float, rows: int) -> None:
    if number < len(record):
        record[number, 0] = column
        record[number, 1] = threshold
        record[number, 2] = rows


@inlined
def _set_node(
    node: Any, start: int, stop: int, first: int, last: int, depth: int, constants: int, impurity: float
) -> None:
    node.start = start
    node.stop = stop
    node.first = first
    node.last = last
    node.depth = depth
    node.constants = constants
    node.impurity = impurity


@inlined
def _best_split(
    data: Columns, criterion: Criterion, limits: Limits, rows: Array, weights: Floats, inherited: int, room: _Room
) -> tuple[int, float, int]:
    """The best column, or -1, and its threshold; and how many columns are now known to be constant.

    Columns are drawn without replacement, until enough are tried and at least one of them varies in this node.
    """
    columns = room.columns
    ordered = rows if criterion.needs_order() else room.sorting.ordered[: len(rows)]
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
            order_in_place(rows, data, column, room.sorting)
        else:
            order_by_rank(rows, data.ranks[column], data.rows[column], room.sorting)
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
