import numpy as np
import pandas as pd
import pytest
from scipy import stats

from doubleloop.inference import comparing, designs, verdicts
from doubleloop.inference.estimates import estimate
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.splits import SplitFacts
from support.needs import reference

HOLDOUT = Holdout(repeats=10, stratify=True)


def difference(values, train, test):
    return estimate(
        list(values), [SplitFacts(split, train, test, split) for split in range(len(values))], None, HOLDOUT
    )


def test_scikit_learns_example():
    values = np.repeat([-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.2], [1, 2, 10, 53, 29, 4, 1])
    test = comparing.paired_test(difference(values, 90, 10), 0.01)
    assert (test.t, test.p, test.within) == pytest.approx((0.750313, 0.454846, 0.431682), abs=1e-6)


def test_a_hold_out():
    test = comparing.paired_test(difference([0.02, 0.04, 0.01, 0.03, 0.05, 0, 0.02, 0.03, 0.04, 0.01], 70, 30), 0.01)
    assert tuple(vars(test).values()) == pytest.approx((2.174794, 0.057661, 0.006956, 0.105199, 0.887845), abs=1e-6)


def test_no_variance_is_said():
    found = difference(np.subtract([0.8, 0.7, 0.9], [0.7, 0.6, 0.8]), 7, 3)
    pair = verdicts.Pair("a", "b", "accuracy", False, found, comparing.paired_test(found, 0.01), None, 0.01, None)
    assert (pair.test, pair.winner) == (None, None)
    assert "no variance" in pair.verdict()


def test_holm():
    assert comparing.holm([0.04, 0.01, None, 0.011, 0.9]) == pytest.approx([0.08, 0.04, None, 0.04, 0.9])


def test_demsars_table():
    table = pd.read_csv(reference("demsar-table6.csv")).select_dtypes("number").to_numpy()
    test = comparing.friedman(table)
    assert test.mean_ranks == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=1e-3)
    assert (test.chi_square, test.f) == pytest.approx((9.28, 3.69), abs=0.01)
    assert [comparing.critical_difference(14, 4, alpha) for alpha in (0.05, 0.1)] == pytest.approx(
        [1.25, 1.12], abs=0.01
    )
    assert comparing.wilcoxon(table[:, 1] - table[:, 0])[0] == 12


def test_friedman_equals_scipys_without_ties():
    table = np.random.RandomState(0).uniform(size=(9, 4))
    assert comparing.friedman(table).chi_square == pytest.approx(stats.friedmanchisquare(*table.T).statistic)


def test_too_little_evidence_names_no_winner():
    winner, verdict = verdicts.across_datasets("a", "b", 3, 0.0, 0.0, 6)
    assert (winner, "cannot fall below 0.25" in verdict) == (None, True)
    assert designs.why_no_winner(HOLDOUT, None, 10) is None
    assert "origins are too few" in designs.why_no_winner(HOLDOUT, 2, 10)
    assert "splits are too few" in designs.why_no_winner(HOLDOUT, None, 2)
