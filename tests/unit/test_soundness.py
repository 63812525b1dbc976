import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from doubleloop.inference import pooling
from doubleloop.inference.soundness import flaws
from doubleloop.tasks.outputs import Output
from support.data import problem_of


def judged(seed, rows, splits, base=0.0, signal=2.0, shrink=(1,)):
    """Models whose logits are the true ones times `shrink`, about the base rate."""
    random = np.random.RandomState(seed)
    x = signal * random.normal(size=rows)
    y = (random.uniform(size=rows) < special.expit(base + x)).astype(int)
    y[:2], parts = (0, 1), []
    for split, test in enumerate(np.array_split(np.arange(rows), splits)):
        p = special.expit(base + x[test] * shrink[split % len(shrink)])
        output = Output((p > 0.5).astype(int), None, np.column_stack([1 - p, p]))
        parts.append(pooling.Tested(split, test, output, np.full(2, 0.5)))
    return flaws(pooling.Pool(problem_of(y), parts), [split % len(shrink) for split in range(splits)]), x, y


def test_sound_models_are_seldom_flagged():
    designs = [(60, 60), (100, 5), (300, 10), (1000, 4)]
    found = [
        bool(judged(seed, *design, base, signal, (1, 1))[0])
        for seed in range(8)
        for design in designs
        for base in (0, -3)
        for signal in (0.2, 1.5, 5)
    ]
    assert np.mean(found) <= 0.02


@pytest.mark.parametrize("shrink", [0.2, 8])
def test_the_slope_is_scikit_learns(shrink):
    found, x, y = judged(0, 800, 1, signal=0.5 if shrink > 1 else 2, shrink=(shrink,))
    logits = special.logit(np.clip(special.expit(x * shrink), 0.005, 0.995))
    assert found.slope == pytest.approx(LogisticRegression(C=1e9).fit(logits[:, None], y).coef_[0, 0], rel=0.01)


@pytest.mark.parametrize("splits", [4, 400])
def test_a_model_that_names_one_class_is_flagged(splits):
    assert judged(0, 400, splits, base=0.8, signal=3, shrink=(0.02,))[0].missed == ("0", 0)


def test_sound_splits_do_not_hide_poor_ones():
    assert judged(0, 800, 4, shrink=(1, 0.1))[0].slope > 5
