"""The encoder without scikit-learn's checks, against the one with them."""

import numpy as np
import pytest

from doubleloop.learners.encoding import build_encoder
from doubleloop.learners.recipes import recipe_of
from doubleloop.methods.resolve import resolve_method
from doubleloop.methods.spec import Method
from doubleloop.portable.columns import sources
from doubleloop.portable.pipeline import fit_encoder
from doubleloop.portable.rows import Rows
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Features
from doubleloop_worker.training.shortcuts.encoding import BareEncoder, suits_bare_encoder
from support.marks import warnings_are_errors


def recipe_with(**fields):
    return recipe_of(
        resolve_method(Method(estimator="lda", **fields), [CLASSIFICATION], 0, 4)[0], {}, CLASSIFICATION, 0
    )


def awkward_table(seed):
    """Few rows, so that categories are often unseen or single, and columns empty."""
    random = np.random.RandomState(seed)
    rows, numeric = random.choice([3, 4, 7, 40]), random.choice([0, 1, 2, 6])
    numbers = random.normal(size=(rows + 5, numeric)) * 10.0 ** random.randint(-3, 4)
    codes = random.randint(random.choice([1, 2, 9]), size=(rows + 5, random.randint(numeric == 0, 4)))
    x = np.hstack([numbers, codes])
    x[random.uniform(size=x.shape) < random.choice([0, 0.1, 0.4])] = np.nan
    return Features(x, numeric, bool(np.isnan(x[:, :numeric]).any())), x[:rows], x[rows : rows + random.randint(1, 6)]


@warnings_are_errors
def test_it_gives_scikit_learns_values_layout_and_terms():
    recipe, suited = recipe_with(), 0
    for seed in range(150):
        features, train, test = awkward_table(seed)
        if not suits_bare_encoder(recipe, features, train, test):
            continue
        suited += 1
        rows, bare = Rows(train, np.zeros(len(train))), BareEncoder(train, features)
        encoder, expected = fit_encoder(build_encoder(recipe, features, 0), rows)
        for ours, theirs in ((bare.encoded(rows).x, expected.x), (bare.transform(test), encoder.transform(test))):
            np.testing.assert_array_equal(ours, theirs, strict=True)
            assert (ours.flags.c_contiguous, ours.flags.f_contiguous) == (
                theirs.flags.c_contiguous,
                theirs.flags.f_contiguous,
            ), seed
        np.testing.assert_array_equal(bare.encoded(rows).categories, expected.categories)
        np.testing.assert_equal(bare.sources(), sources(encoder, train.shape[1]))
    assert 60 < suited < 150


@pytest.mark.parametrize("impute", ["mean", "knn", {"indicator": True}])
def test_other_ways_to_fill_gaps_are_left_to_scikit_learn(impute):
    x = np.array([[1, 2], [np.nan, 3], [4, 5.0]])
    assert suits_bare_encoder(recipe_with(), Features(x, 2, True), x, x)
    assert not suits_bare_encoder(recipe_with(impute=impute), Features(x, 2, True), x, x)
