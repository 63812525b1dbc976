"""The subsamples of successive halving."""

import numpy as np
import pytest

from doubleloop.resampling.subsample import subsample
from support.data import problem_of


@pytest.mark.parametrize("seed", range(20))
def test_every_class_stays_origins_stay_whole_and_larger_shares_hold_smaller(seed):
    random = np.random.RandomState(seed)
    y = random.permutation([0] * 150 + [1] * 47 + [2] * 3)
    groups = random.permutation(200) % random.randint(5, 80) if seed % 2 else None
    smaller = set()
    for share in (0.01, 0.1, 0.4, 1):
        taken = subsample(problem_of(y, groups), share, [seed])
        assert set(y[taken]) == {0, 1, 2}
        assert smaller <= (smaller := set(taken))
        if groups is not None:
            assert np.array_equal(taken, np.flatnonzero(np.isin(groups, groups[taken])))
    assert len(smaller) == 200


def test_the_classes_keep_their_shares():
    y = np.repeat([0, 1], [300, 100])
    assert np.bincount(y[subsample(problem_of(y), 0.1, [0])]).tolist() == [30, 10]


def test_values_have_no_classes_to_keep():
    assert len(subsample(problem_of(np.arange(90.0), task="regression"), 1 / 3, [0])) == 30
