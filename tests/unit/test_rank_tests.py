import time
from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from doubleloop.inference import comparing, verdicts
from doubleloop.inference.estimates import estimate
from doubleloop.inference.rank_distributions import exact_friedman_p, simulated_friedman_p
from doubleloop.resampling.holdout import Holdout
from doubleloop.resampling.splits import SplitFacts

HOLDOUT = Holdout(repeats=10, stratify=True)


@pytest.mark.parametrize(("wins", "losses", "ties"), [(6, 1, 0), (7, 0, 0), (5, 1, 3), (70, 50, 5)])
def test_friedman_on_two_methods_is_the_sign_test(wins, losses, ties):
    table = np.array([[1.0, 0]] * wins + [[0, 1]] * losses + [[1, 1]] * ties)
    assert comparing.friedman(table).p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_friedman_equals_a_count_of_every_arrangement(seed):
    table = np.random.RandomState(seed).randint(4, size=(5, 3)) + np.array([0.0, 1, 1])
    ranks = stats.rankdata(table, axis=1)
    spreads = np.array([np.var(np.sum(rows, axis=0)) for rows in product(*map(permutations, ranks))])
    assert comparing.friedman(table).p == pytest.approx(np.mean(spreads >= np.var(ranks.sum(axis=0)) - 1e-9))


def test_the_simulation_agrees_with_the_count():
    rows = ((2, 4, 6, 8),) * 5 + ((3, 3, 6, 8),)
    assert simulated_friedman_p(rows, 4000) == pytest.approx(exact_friedman_p(rows, 4000), abs=0.005)


@pytest.mark.parametrize(
    ("shape", "method"),
    [((14, 4), "exact"), ((7, 5), "exact"), ((6, 8), "simulated"), ((20, 10), "simulated"), ((200, 100), "f")],
)
def test_friedman_is_quick_and_indifferent_to_order(shape, method):
    table, started = np.random.RandomState(0).uniform(size=shape), time.process_time()
    found = comparing.friedman(table)
    assert time.process_time() - started < 1.5
    assert (found.p_method, found.p) == (method, pytest.approx(comparing.friedman(table[::-1, ::-1]).p))
    assert found.p == pytest.approx(stats.friedmanchisquare(*table.T).pvalue, abs=0.05)


@pytest.mark.parametrize("unit", [1e-13, 1, 1e9])
def test_ties_do_not_depend_on_the_units(unit):
    table = np.array([[0.1 + 0.2, 0.3, 0.4]] * 6) * unit
    assert comparing.friedman(table).mean_ranks == [2.5, 2.5, 1]
    assert comparing.wilcoxon(table[:, 2] - table[:, 1], table[:, 2])[1] == 2 / 2**6
    assert comparing.wilcoxon(table[:, 0] - table[:, 1], table[:, 0])[1] == 1


def test_a_large_loss_does_not_tie_two_small_ones():
    assert comparing.friedman(-np.array([[1e-13, 4e-13, 1]] * 3)).mean_ranks == [1, 2, 3]


@pytest.mark.parametrize("seed", range(4))
def test_wilcoxon_equals_scipys(seed):
    random = np.random.RandomState(seed)
    for values in (random.randint(-2, 5, 9) / 1, random.normal(0.3, size=30), random.randint(-3, 5, 80) / 1):
        assert comparing.wilcoxon(values)[:2] == pytest.approx(tuple(stats.wilcoxon(values, zero_method="zsplit")))


def test_wilcoxon_with_ties_is_quick():
    started = time.process_time()
    for _ in range(10):
        comparing.wilcoxon(np.arange(13) % 5 - 1.0)
    assert time.process_time() - started < 0.5


def test_more_pairs_need_more_datasets():
    assert [verdicts.datasets_needed(pairs) for pairs in (1, 3, 6, 10)] == [6, 7, 8, 9]
    assert "below 0.0938. It takes 7." in verdicts.across_datasets("a", "b", 6, 0.001, 0.094, 21, 3)[1]


def test_a_small_p_that_names_no_winner_is_explained():
    winner, verdict = verdicts.across_datasets("a", "b", 9, 0.2, 0.03, 21)
    assert (winner, "Friedman's test too, and its p = 0.2" in verdict) == (None, True)
    assert verdicts.shown_p(0.04996) == "0.04996"


def pair(values, p_holm, tests):
    found = estimate(values, [SplitFacts(split, 90, 10, split) for split in range(len(values))], None, HOLDOUT)
    return verdicts.Pair("a", "b", "rmse", True, found, comparing.paired_test(found, 0), p_holm, None, None, tests)


def test_an_interval_that_excludes_zero_is_said_to_be_unadjusted():
    assert "not adjusted for the 3 comparisons" in pair([1, 2, 3, 4, 5], 0.08, 3).verdict()
    assert "not adjusted" not in pair([-3, 2, 3, -4, 5], 0.9, 3).verdict()


def test_a_tiny_loss_has_a_leader():
    verdict = pair([-3e-13, 2e-13, -4e-13], 0.5, 1).verdict()
    assert verdict.startswith("a leads b by 1.67e-13 in rmse, where lower is better")
