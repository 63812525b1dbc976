"""Divide origins among parts so that each part gets its share of every class.

A greedy start, then the best move or swap of origins until none helps. All shares are whole numbers held in float64,
far below 2**53, so the arithmetic is exact and a seed gives the same parts on every machine.
"""

from collections.abc import Iterator
from itertools import islice
from operator import itemgetter

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.resampling.splits import NEVER_TESTED, partition_key

_WHOLE = 2**18
# Each step weighs every swap among this many origins.
_SAMPLE = 128
_MAX_STEPS = 300
_STARTS = 6
# To differ from earlier repeats, a division may miss its shares by this much more, as a part of the smallest share.
_SLACK = 0.35


class GroupedSplitter:
    """Draws one division after another, each unlike the earlier ones where a fair one exists."""

    def __init__(self, counts: Ints, sizes: Ints, shares: list[float], *, holdout: bool) -> None:
        """A splitter of origins. `counts` is origins by classes, `sizes` their rows, and `shares` each part's due."""
        counts = counts[:, counts.sum(axis=0) > 0]
        # A hold-out is sized by rows first. Folds that have their share of each class are nearly equal already.
        self._size_weight = 3 * np.sqrt(max(counts.shape[1], 1)) if holdout else 0.5
        columns = np.column_stack([counts / counts.sum(axis=0), self._size_weight * sizes / sizes.sum()])
        self._items = np.round(columns * _WHOLE)
        self._targets = np.round(np.outer(shares, self._items.sum(axis=0)))
        self._counts = counts
        self._shares = shares
        self._holdout = holdout
        self._drawn: dict[bytes, Ints] = {}
        # Drawn ones as they came up again. With few origins that is most options, and a key costs far more.
        self._known: set[bytes] = set()
        self._exhausted = False
        self._repeats = 0

    def draw(self, random: np.random.RandomState) -> Ints:
        """The side of each origin."""
        if self._exhausted:
            return self._repeat()
        starts = _STARTS if len(self._items) <= _SAMPLE else 1
        searched = sorted((self._improve(self._start(random), random) for _ in range(starts)), key=self._cost)
        best = min([searched[0], *islice(self._drawn.values(), 1)], key=self._cost)
        for parts in self._options(searched, random):
            if (numbered := parts.tobytes()) in self._known:
                continue
            if (key := partition_key(self._sides(parts))) in self._drawn:
                self._known.add(numbered)
            elif self._is_fair(parts, best):
                self._drawn[key] = parts
                return self._sides(parts)
        self._exhausted = True
        return self._repeat()

    def _repeat(self) -> Ints:
        self._repeats += 1
        return self._sides(list(self._drawn.values())[(self._repeats - 1) % len(self._drawn)])

    def _sides(self, parts: Ints) -> Ints:
        return np.where(parts == 0, 0, NEVER_TESTED) if self._holdout else parts

    def _totals(self, values: Floats | Ints, parts: Ints) -> Floats:
        totals = np.zeros((len(self._shares), values.shape[1]))
        np.add.at(totals, parts, values)
        return totals

    def _gaps(self, parts: Ints) -> Floats:
        return self._totals(self._items, parts) - self._targets

    def _cost(self, parts: Ints) -> float:
        return float(np.square(self._gaps(parts)).sum())

    def _start(self, random: np.random.RandomState) -> Ints:
        """The greedy first division: the part of each origin."""
        count = len(self._items)
        k = len(self._shares)
        if self._holdout:
            # Largest-first would keep the large origins out of every test set.
            order = random.permutation(count)
            filled = np.cumsum(self._items[order, -1]) - self._items[order, -1] / 2
            tested = min(max(int(np.searchsorted(filled, self._targets[0, -1])), 1), count - 1)
            return np.where(np.argsort(order) >= tested, 1, 0).astype(np.intp)
        order = np.argsort(-np.square(self._items).sum(axis=1) * random.uniform(0.3, 1, count), kind="stable")
        parts = np.empty(count, np.intp)
        gaps = -self._targets
        for rank, origin in enumerate(order.tolist()):
            item = self._items[origin]
            part = rank if rank < k else (gaps @ item).argmin()
            parts[origin] = part
            gaps[part] += item
        return parts

    def _changes(self, parts: Ints, gaps: Floats, chosen: Ints) -> tuple[Floats, Floats]:
        """Half the change in cost from moving each chosen origin to each part, and from swapping each pair."""
        items = self._items[chosen]
        current = parts[chosen]
        overlap = items @ items.T
        pull = items @ gaps.T
        moves = pull + (overlap.diagonal() - pull[np.arange(len(chosen)), current])[:, None]
        swaps = moves[:, current] + moves[:, current].T - 2 * overlap
        swaps[current[:, None] == current] = np.inf
        moves[np.arange(len(chosen)), current] = np.inf
        moves[np.bincount(parts)[current] == 1] = np.inf  # no part is ever emptied
        return moves, swaps

    def _sample(self, random: np.random.RandomState) -> Ints:
        count = len(self._items)
        return np.arange(count) if count <= _SAMPLE else np.unique(random.randint(0, count, _SAMPLE))

    def _improve(self, parts: Ints, random: np.random.RandomState) -> Ints:
        """The division after the best moves and swaps, until none lowers the cost."""
        gaps = self._gaps(parts)
        patience = 1 if len(parts) <= _SAMPLE else 10
        for _ in range(_MAX_STEPS):
            chosen = self._sample(random)
            moves, swaps = self._changes(parts, gaps, chosen)
            if min(moves.min(), swaps.min()) >= 0:
                patience -= 1
                if patience == 0:
                    break
                continue
            step = int(np.concatenate([moves.ravel(), swaps.ravel()]).argmin())
            for origin, part in self._step(step, parts, chosen):
                gaps[parts[origin]] -= self._items[origin]
                gaps[part] += self._items[origin]
                parts[origin] = part
        return parts

    def _step(self, step: int, parts: Ints, chosen: Ints) -> list[tuple[int, int]]:
        """The origins and their new parts, for an index into the moves followed by the swaps."""
        k = len(self._shares)
        if step < len(chosen) * k:
            return [(chosen[step // k], step % k)]
        a, b = (chosen[index] for index in divmod(step - len(chosen) * k, len(chosen)))
        return [(a, parts[b]), (b, parts[a])]

    def _options(self, searched: list[Ints], random: np.random.RandomState) -> Iterator[Ints]:
        """The searches' results; then, as they tend to agree, the divisions one step from a known one."""
        yield from searched
        nearby = []
        for parts in [searched[0], *list(self._drawn.values())[-20:]]:
            chosen = self._sample(random)
            changes = np.concatenate([part.ravel() for part in self._changes(parts, self._gaps(parts), chosen)])
            steps = np.argsort(changes, kind="stable")[:60]
            costs = self._cost(parts) + 2 * changes[steps]
            nearby += [(cost, step, parts, chosen) for cost, step in zip(costs.tolist(), steps.tolist(), strict=True)]
        for cost, step, parts, chosen in sorted(nearby, key=itemgetter(0)):
            if cost == np.inf:
                return
            changed = parts.copy()
            for origin, part in self._step(step, parts, chosen):
                changed[origin] = part
            yield changed

    def _is_fair(self, parts: Ints, best: Ints) -> bool:
        """Whether a division misses its shares by little more than the best, and lacks no more classes."""

        def misses(division: Ints) -> Floats:
            gaps = np.square(self._gaps(division))
            by_class = gaps[:, :-1].mean() if gaps.shape[1] > 1 else 0.0
            return np.sqrt([by_class, gaps[:, -1].mean() / self._size_weight**2]) / _WHOLE

        def absences(division: Ints) -> int:
            return int((self._totals(self._counts, division) == 0).sum())

        near = bool(np.all(misses(parts) <= misses(best) + _SLACK * min(self._shares)))
        return near and absences(parts) <= absences(best)
