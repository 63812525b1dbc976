"""Make the splits of one loop.

A seed must give the same splits in every release. So only numpy's RandomState is used, whose stream is frozen, and each
repeat has its own seed and looks only at the repeats before it.
"""

from collections.abc import Callable, Iterator

import numpy as np

from doubleloop.arrays import Ints
from doubleloop.data.table import Table
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.resampling.grouped import GroupedSplitter
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import NEVER_TESTED, Draw, Splits, partition_key
from doubleloop.spec.labels import label_among
from doubleloop.tasks.problem import Problem

_REDRAWS = 20


def outer_splits(problem: Problem, spec: SplitSpec, seed: int, table: Table | None = None) -> Splits:
    return Splits.of(_draws(problem, spec, table, lambda repeat: (1_000_003 * seed + repeat) % 2**32, inner=False))


def inner_folds(training: Problem, spec: SplitSpec, seed: int, split: int, table: Table | None = None) -> Splits:
    """Folds of one outer training set, as positions within that set."""
    return Splits.of(_draws(training, spec, table, lambda repeat: [seed, split, repeat], inner=True))


def training_size(rows: int, test_fraction: float) -> int:
    return round((1 - test_fraction) * rows)


def _draws(
    problem: Problem, spec: SplitSpec, table: Table | None, seed_of: Callable[[int], int | list[int]], *, inner: bool
) -> Iterator[Draw]:
    if spec.kind == "leave_one_out":
        yield Draw.of(np.arange(len(problem.y)))
    elif spec.kind == "leave_one_origin_out":
        assert problem.groups is not None
        yield Draw.of(np.unique(problem.groups, return_inverse=True)[1])
    elif spec.splits is not None:
        yield from _given(problem, spec, inner=inner)
    elif spec.column is not None:
        assert table is not None
        yield _by_column(problem, spec, table, inner=inner)
    else:
        divide = _divider(problem, spec, inner=inner)
        random = np.random.RandomState(0)
        for repeat in range(spec.repeats or 1):
            random.seed(seed_of(repeat))
            yield divide(random, repeat)


def _divider(problem: Problem, spec: SplitSpec, *, inner: bool) -> Callable[[np.random.RandomState, int], Draw]:
    rows = len(problem.y)
    strata = problem.task.strata(problem.y) if spec.stratify else None
    if problem.groups is not None or (strata is not None and strata.ndim == 2):
        return _grouped_divider(problem, spec, strata)
    seen: set[bytes] = set()

    def once(random: np.random.RandomState, repeat: int) -> Draw:
        order = random.permutation(rows)
        if spec.test_fraction is not None:
            train = training_size(rows, spec.test_fraction)
            if strata is None:
                return Draw.joining(order[:train], order[train:])
            return Draw.of(_stratified_holdout(strata, order, rows - train, random))
        assert spec.folds is not None
        if strata is not None:
            # Dealing the classes one after another keeps both class counts and fold sizes within one row.
            order = order[np.argsort(strata[order], kind="stable")]
        elif inner and repeat == 0:
            order = np.arange(rows)
        return Draw.of(np.argsort(order) % spec.folds)

    def divide(random: np.random.RandomState, repeat: int) -> Draw:
        draw = once(random, repeat)
        if spec.repeats == 1 or (strata is None and spec.test_fraction is not None):
            return draw  # The interface fixes the plain hold-out by a formula.
        for _ in range(_REDRAWS):
            if (key := partition_key(draw.side)) not in seen:
                seen.add(key)
                break
            draw = once(random, repeat)
        return draw

    return divide


def _stratified_holdout(strata: Ints, order: Ints, tested: int, random: np.random.RandomState) -> Ints:
    counts = np.bincount(strata)
    quota, remainder = np.divmod(counts * tested, len(strata))
    # The rows left over go to the largest remainders, but take a class's last training row only if they must.
    last_row = quota + 1 >= counts
    wanting = np.lexsort((random.permutation(len(counts)), -remainder, last_row, remainder == 0))
    quota[wanting[: tested - quota.sum()]] += 1
    order = order[np.argsort(strata[order], kind="stable")]
    rank = np.arange(len(order)) - np.repeat(np.cumsum(counts) - counts, counts)
    side = np.full(len(order), NEVER_TESTED)
    side[order[rank < np.repeat(quota, counts)]] = 0
    return side


def _grouped_divider(
    problem: Problem, spec: SplitSpec, strata: Ints | None
) -> Callable[[np.random.RandomState, int], Draw]:
    groups = np.arange(len(problem.y)) if problem.groups is None else np.unique(problem.groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if strata is None:
        counts = np.zeros((len(sizes), 0), int)
    elif strata.ndim == 2:
        counts = np.zeros((len(sizes), strata.shape[1]), int)
        np.add.at(counts, groups, strata)
    else:
        counts = np.zeros((len(sizes), strata.max() + 1), int)
        np.add.at(counts, (groups, strata), 1)
    if spec.test_fraction is not None:
        splitter = GroupedSplitter(counts, sizes, [spec.test_fraction, 1 - spec.test_fraction], holdout=True)
    else:
        assert spec.folds is not None
        splitter = GroupedSplitter(counts, sizes, [1 / spec.folds] * spec.folds, holdout=False)
    return lambda random, _: Draw.of(splitter.draw(random)[groups])


def _by_column(problem: Problem, spec: SplitSpec, table: Table, *, inner: bool) -> Draw:
    assert spec.column is not None
    values = table.labels(table.column(spec.column, "column")).take(problem.rows)
    if len(blank := problem.rows[values.codes < 0]):
        raise Invalid.at("column", f"{quoted(spec.column)} is empty in {table.lines.place(blank)}. Fill that in.")
    tested = list(dict.fromkeys(label_among(value, values.levels) for value in spec.test or values.levels))
    for index, value in enumerate(tested):
        if value not in values.levels and not inner:
            raise Invalid.at(("test", index), unknown(f"value of {quoted(spec.column)}:", value, values.levels))
    # An outer test set may have taken some of the values.
    side = {value: split for split, value in enumerate(value for value in tested if value in values.levels)}
    return Draw.of(np.array([side.get(level, NEVER_TESTED) for level in values.levels])[values.codes])


def _given(problem: Problem, spec: SplitSpec, *, inner: bool) -> Iterator[Draw]:
    """Rows outside the problem are passed over: those without a target and, for inner folds, the outer test rows."""
    position = {row: index for index, row in enumerate(problem.rows.tolist())}
    for index, given in enumerate(spec.splits or ()):
        train, test = ([position[row] for row in rows if row in position] for rows in (given.train, given.test))
        if train and test:
            yield Draw.joining(np.array(train), np.array(test))
        elif not inner:
            raise Invalid.at(("splits", index), "One side has no row with a target. Give it other rows.")
