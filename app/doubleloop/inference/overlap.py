"""How far the rows of some splits train each other's models, which makes their test scores vary together."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from doubleloop.arrays import Ints

# More would take longer, and change nothing.
_MOST_ROWS = 5000
_MOST_SPLITS = 300


def mutual_training(all_splits: Iterable[tuple[Ints, Ints]], rows: int) -> float:
    """Where one row trains a model that another tests: the share in which the reverse happens too.

    It is 1 for k-fold, and 0 for a single hold-out. If it is 1, each chance likeness of two rows counts twice, and on
    noise a score varies up to twice as much as its test rows alone explain (Bengio and Grandvalet, 2004).
    """
    splits = list(islice(all_splits, _MOST_SPLITS + 1))
    if len(splits) > _MOST_SPLITS:
        return 1.0
    step = max(rows // _MOST_ROWS, 1)
    trains = np.zeros((len(splits), rows // step + 1))
    tests = np.zeros_like(trains)
    for index, (train, test) in enumerate(splits):
        trains[index, train[train % step == 0] // step] = 1
        tests[index, test[test % step == 0] // step] = 1
    crossed = tests @ trains.T
    pairs = np.sum((tests @ tests.T) * (trains @ trains.T))
    return float(np.sum(crossed * crossed.T) / pairs) if pairs else 1.0
