"""Grow the very trees of scikit-learn's random forest with Gini's criterion, and send the test rows down them.

The trees are CART (Breiman, Friedman, Olshen and Stone 1984), and the forest is Breiman's (2001). The class shares must
equal `RandomForestClassifier.predict_proba` to the last bit, for the same seed.

Each column is sorted once, so a node orders its rows by ticking off their ranks in a set of bits. The rows' weights
are whole numbers, so no sum depends on its order. The columns are drawn from scikit-learn's random stream.
"""

from typing import NamedTuple

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop_worker.training.shortcuts.compiling import compiled, lowest_bit

# scikit-learn does not cut between values that are this close.
_SAME = np.float32(1e-7)
_EPSILON = np.finfo(float).eps


class Sorted(NamedTuple):
    """The training rows, column by column: each row's rank, and by rank the row and its float32 value."""

    ranks: Array
    rows: Array
    values: Array
    y: Ints


class Limits(NamedTuple):
    """The columns tried at a node, the fewest rows to split and in a leaf, and the most levels."""

    tried: int
    split: int
    leaf: int
    depth: int


def sort_columns(x: Floats, y: Ints) -> Sorted:
    """Sort each column of the training rows. `y` holds class codes without gaps."""
    columns = np.ascontiguousarray(x.T, np.float32)
    rows = np.argsort(columns, axis=1)
    ranks = np.empty(columns.shape, np.uint32)
    np.put_along_axis(ranks, rows, np.arange(len(x), dtype=np.uint32), axis=1)
    return Sorted(ranks, rows.astype(np.uint32), np.take_along_axis(columns, rows, axis=1), y)


@compiled
def add_trees(
    data: Sorted, limits: Limits, seeds: Ints, bootstrap: bool, cdf: Floats, test: Array, total: Floats
) -> None:
    """Adds each tree's class shares to `total`. Rows are drawn by their cumulative weights, unless `cdf` is empty."""
    count = len(data.y)
    weights = np.ones(count, np.int64)
    for seed in seeds:
        if bootstrap:
            np.random.seed(seed)
            weights[:] = 0
            for _ in range(count):
                weights[_draw_by(cdf) if len(cdf) else np.random.randint(0, count)] += 1
        np.random.seed(seed)
        _add_tree(data, limits, weights, np.random.randint(0, 2**31 - 1), test, total)


@compiled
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


@compiled
def _add_tree(data: Sorted, limits: Limits, weights: Ints, state: int, test: Array, total: Floats) -> None:
    """Grow one tree depth first, and add the class shares of each test row's leaf to `total`.

    A node holds `rows[start:stop]` of the training rows and `tested[first:last]` of the test rows.
    """
    width, count = data.ranks.shape
    rows = np.empty(count, np.uint32)
    tested = np.empty(len(total), np.uint32)
    drawn = 0
    for row in range(count):
        rows[drawn] = row
        drawn += 1 if weights[row] > 0 else 0
    for row in range(len(tested)):
        tested[row] = row
    # The columns that are constant in a node come first, and `constant` keeps their order for its descendants.
    columns = np.arange(width)
    constant = np.empty(width, np.int64)
    ranks = np.empty(count, np.uint32)
    ticks = np.zeros(count // 64 + 1, np.int64)
    counts = np.empty(total.shape[1], np.int64)
    left = np.empty(total.shape[1], np.int64)
    waiting = [(0, drawn, 0, len(tested), 0, 0)]
    while waiting:
        start, stop, first, last, depth, inherited_count = waiting.pop()
        counts[:] = 0
        weight = np.int64(0)
        squares = np.int64(0)
        for place in range(start, stop):
            counts[data.y[rows[place]]] += weights[rows[place]]
        for class_weight in counts:
            weight += class_weight
            squares += class_weight * class_weight
        best = -np.inf
        best_column = -1
        threshold = 0.0
        constant_count = inherited_count
        if depth < limits.depth and stop - start >= limits.split and squares < weight * weight:
            unseen = width
            visited = 0
            skipped = 0
            # Draw columns without replacement, until enough are tried and at least one of them varies in this node.
            while unseen > constant_count and (
                visited < limits.tried or visited <= constant_count - inherited_count + skipped
            ):
                state = _next_state(state)
                visited += 1
                place = skipped + (state & 0x7FFFFFFF) % (unseen - (constant_count - inherited_count) - skipped)
                if place < inherited_count:
                    columns[skipped], columns[place] = columns[place], columns[skipped]
                    skipped += 1
                    continue
                place += constant_count - inherited_count
                column = columns[place]
                _put_in_order(data.ranks, column, rows, start, stop, ticks, ranks)
                if data.values[column, ranks[stop - start - 1]] <= data.values[column, ranks[0]] + _SAME:
                    columns[place] = columns[constant_count]
                    columns[constant_count] = column
                    constant_count += 1
                    continue
                unseen -= 1
                columns[place] = columns[unseen]
                columns[unseen] = column
                merit, cut = _best_cut(data, column, ranks, stop - start, weights, counts, left, limits.leaf, best)
                if merit > best:
                    best = merit
                    best_column = column
                    threshold = cut
            for place in range(constant_count):
                if place < inherited_count:
                    columns[place] = constant[place]
                else:
                    constant[place] = columns[place]
        if best_column < 0:
            for place in range(first, last):
                for code in range(len(counts)):
                    total[tested[place], code] += counts[code] / weight
            continue
        middle = start
        divide = first
        for place in range(start, stop):
            row = rows[place]
            rows[place] = rows[middle]
            rows[middle] = row
            middle += 1 if data.values[best_column, data.ranks[best_column, row]] <= threshold else 0
        for place in range(first, last):
            row = tested[place]
            tested[place] = tested[divide]
            tested[divide] = row
            divide += 1 if test[best_column, row] <= threshold else 0
        waiting.append((middle, stop, divide, last, depth + 1, constant_count))
        waiting.append((start, middle, first, divide, depth + 1, constant_count))


@compiled
def _next_state(state: int) -> int:
    """The next state of Marsaglia's (2003) xorshift generator of 32 bits, as scikit-learn's `our_rand_r` has it."""
    state = state or 1
    state ^= (state << 13) & 0xFFFFFFFF
    state ^= state >> 17
    return state ^ ((state << 5) & 0xFFFFFFFF)


@compiled
def _put_in_order(of_rows: Array, column: int, rows: Array, start: int, stop: int, ticks: Ints, ranks: Array) -> None:
    """Writes the ranks of a node's rows to the front of `ranks`, rising. `ticks` is left as it was found: all 0."""
    if (stop - start) ** 2 < 2 * len(ticks):
        for done in range(stop - start):
            rank = of_rows[column, rows[start + done]]
            place = done
            while place and ranks[place - 1] > rank:
                ranks[place] = ranks[place - 1]
                place -= 1
            ranks[place] = rank
        return
    for place in range(start, stop):
        rank = of_rows[column, rows[np.uint64(place)]]
        ticks[rank >> 6] |= 1 << (np.int64(rank) & 63)
    done = 0
    for word in range(len(ticks)):
        bits = ticks[word]
        ticks[word] = 0
        while bits:
            ranks[np.uint64(done)] = 64 * word + lowest_bit(bits)
            done += 1
            bits &= bits - 1


@compiled
def _best_cut(
    data: Sorted, column: int, ranks: Array, size: int, weights: Ints, counts: Ints, left: Ints, leaf: int, best: float
) -> tuple[float, float]:
    """The merit and the threshold of the column's first cut that beats `best` and every later one."""
    weight = 0
    on_left = 0
    left_squares = 0
    right_squares = 0
    threshold = 0.0
    for code in range(len(counts)):
        left[code] = 0
        weight = weight + counts[code]
        right_squares = right_squares + counts[code] ** 2
    for place in range(size - leaf):
        row = data.rows[column, ranks[place]]
        moved = weights[row]
        row_class = np.uint64(data.y[row])
        left_squares += moved * (2 * left[row_class] + moved)
        right_squares -= moved * (2 * (counts[row_class] - left[row_class]) - moved)
        left[row_class] += moved
        on_left += moved
        left_weight = float(on_left)
        right_weight = float(weight - on_left)
        # Most cuts are plainly worse, which can be seen without dividing.
        purity = left_squares * right_weight + right_squares * left_weight
        purity_to_beat = (best + weight * (1 - 64 * _EPSILON)) * left_weight * right_weight
        if purity < purity_to_beat or place + 1 < leaf:
            continue
        below = data.values[column, ranks[place]]
        above = data.values[column, ranks[place + 1]]
        left_gini = 1 - left_squares / (left_weight * left_weight)
        right_gini = 1 - right_squares / (right_weight * right_weight)
        merit = -right_weight * right_gini - left_weight * left_gini
        if above > below + _SAME and merit > best:
            best = merit
            threshold = np.float64(below) / 2 + np.float64(above) / 2
    return best, threshold
