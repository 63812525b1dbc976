"""How alike the splits' choices of columns are: the index of Nogueira, Sechidis and Brown (2018)."""

from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Array, Floats, Ints

_MOST_SPLITS = 50
_FEWEST_DRAWS = 20_000


def nogueira(selected: Array) -> float | None:
    """The stability index of `selected`, which is two or more splits by columns.

    It is None where every split keeps all the columns, or none.
    """
    share = float(selected.mean())
    return 1 - float(selected.var(axis=0, ddof=1).mean()) / (share * (1 - share)) if 0 < share < 1 else None


def by_chance(training_sets: Sequence[Ints], share: float) -> float | None:
    """The index of keeping this share of columns of pure noise, by their correlation with the target.

    It is above 0, since a column that is lucky in some rows is so in every training set that has them.
    """
    normal = np.random.default_rng(0).normal(size=(min(len(training_sets), _MOST_SPLITS), _draws(share)))
    strength = np.abs(_root(_overlap(training_sets[:_MOST_SPLITS])) @ normal)
    return nogueira(strength > np.quantile(strength, 1 - share, axis=1, keepdims=True))


def _draws(share: float) -> int:
    return min(max(_FEWEST_DRAWS, int(200 / share)), 10 * _FEWEST_DRAWS)


def _overlap(sets: Sequence[Ints]) -> Floats:
    member = np.zeros((len(sets), max(int(positions.max()) for positions in sets) + 1), np.float32)
    for row, positions in zip(member, sets, strict=True):
        row[positions] = 1
    shared = (member @ member.T).astype(float)
    return np.asarray(shared / np.sqrt(np.outer(shared.diagonal(), shared.diagonal())))


def _root(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)
