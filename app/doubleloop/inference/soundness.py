"""Whether a model's probabilities and classes are much worse than its ranking of the rows would allow.

A ranking metric sees neither, so tuning on one can choose a model whose probabilities all lie near the base rate.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.inference.pooling import Pool

# A smaller test set cannot bear an intercept or a threshold of its own, so such sets are judged together.
_FEWEST_ROWS = 20
_MOST_CLASSES = 20
_SOUND_SLOPES = (0.5, 2.0)
# Of the Brier score of the base rate: what a better slope must gain for the fault to matter.
_LEAST_GAIN = 0.08
# Chi-square on one degree of freedom, at 0.001.
_LEAST_EVIDENCE = 10.8
_POOR_RECALL = 0.35
_LEAST_SHARE_OF_ERRORS = 0.25
_LEAST_ERRORS = 5
_LEAST_SHARE_OF_SPLITS = 0.25


@dataclass(frozen=True)
class Flaws:
    """What is poor about a method's test predictions. It is false where nothing is."""

    # The calibration slope, where it is far from 1.
    slope: float | None = None
    # A class that is seldom found though it ranks well, and its mean recall.
    missed: tuple[str, float] | None = None

    def __bool__(self) -> bool:
        return self.slope is not None or self.missed is not None


def flaws(pool: Pool, choices: Sequence[int]) -> Flaws:
    """The flaws of all the splits; or else of those with one common choice, which the other splits would hide.

    `choices` are the candidates that the pool's splits chose.
    """
    worst = _flaws(pool)
    for choice, count in Counter(choices).most_common():
        if not worst and _LEAST_SHARE_OF_SPLITS * len(choices) <= count < len(choices):
            parts = [part for part, chosen in zip(pool.parts, choices, strict=True) if chosen == choice]
            worst = _flaws(Pool(pool.problem, parts))
    return worst


def _flaws(pool: Pool) -> Flaws:
    """The worst flaws of any class against the rest. Each split is judged on its own scale."""
    if not pool.parts:
        return Flaws()
    sizes = [len(part.positions) for part in pool.parts]
    are_judged_apart = np.median(sizes) >= _FEWEST_ROWS
    split = np.repeat(np.arange(len(sizes)), sizes) if are_judged_apart else np.zeros(sum(sizes), int)
    # A row that several splits test is still one row of evidence.
    distinct = len(np.unique(pool.positions)) / len(pool.positions)
    output = pool.output
    slopes = []
    missed = []
    for code, truth, is_predicted in _against_the_rest(pool):
        positives = np.bincount(split, truth)
        kept = ((positives > 0) & (positives < np.bincount(split)))[split]
        if not kept.any():
            continue
        parts = np.unique(split[kept], return_inverse=True)[1]
        # With two classes, one's probability is the other's mirror image.
        if output.probability is not None and (code or len(pool.problem.classes) > 2 or output.predicted.ndim == 2):
            slopes.append(_poor_slope(truth[kept], output.probability[kept, code], parts, distinct))
        if output.ranking is not None:
            recall = _poor_recall(truth[kept], is_predicted[kept], output.ranking[kept, code], parts, distinct)
            if recall is not None:
                missed.append((pool.problem.classes[code], recall))
    worst = max((slope for slope in slopes if slope is not None), key=lambda slope: abs(slope - 1), default=None)
    return Flaws(worst, min(missed, key=lambda class_and_recall: class_and_recall[1], default=None))


def _against_the_rest(pool: Pool) -> Iterator[tuple[int, Array, Array]]:
    """For each of the commonest classes: its code, whether each row has it, and whether it is predicted to."""
    predicted = pool.output.predicted
    for code in np.argsort(-pool.problem.class_counts(), kind="stable")[:_MOST_CLASSES].tolist():
        is_predicted = predicted[:, code] == 1 if pool.problem.labels else predicted == code
        yield code, pool.problem.cases(code, pool.positions), is_predicted


def _poor_slope(truth: Array, probability: Floats, parts: Ints, distinct: float) -> float | None:
    """The calibration slope, if it is far enough from 1 to matter.

    It comes from a logistic regression on the logits, with an intercept for each split.
    """
    # Votes of neighbours or trees reach 0 and 1, and such rows would decide the slope alone.
    logits = special.logit(np.clip(probability, 0.005, 0.995))
    logits = logits - (np.bincount(parts, logits) / np.bincount(parts))[parts]
    if (spread := float(logits.std())) < 1e-12:
        return None
    scaled = logits / spread

    def loss(weights: Floats) -> tuple[float, Floats]:
        linear = weights[0] * scaled + weights[1:][parts]
        residual = special.expit(linear) - truth
        gradient = np.append(residual @ scaled, np.bincount(parts, residual))
        return float(np.sum(np.logaddexp(0, linear) - truth * linear)), gradient

    def fit(low: float, high: float) -> tuple[float, float, float]:
        start = np.append(spread, np.zeros(parts.max() + 1))
        bounds = [(low, high), *[(-50.0, 50.0)] * (len(start) - 1)]
        optimum = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds)
        brier = np.mean((special.expit(optimum.x[0] * scaled + optimum.x[1:][parts]) - truth) ** 2)
        return float(optimum.x[0]) / spread, float(optimum.fun), float(brier)

    slope, best_loss, best_brier = fit(0, 50)
    if _SOUND_SLOPES[0] < slope < _SOUND_SLOPES[1]:
        return None
    _, own_loss, own_brier = fit(spread, spread)
    matters = own_brier - best_brier >= _LEAST_GAIN * np.var(truth)
    return slope if matters and 2 * (own_loss - best_loss) * distinct >= _LEAST_EVIDENCE else None


def _poor_recall(truth: Array, is_predicted: Array, scores: Floats, parts: Ints, distinct: float) -> float | None:
    """The mean recall of a class, if it is low and another threshold would err less.

    A rare class is rightly seldom predicted, so low recall alone is no flaw.
    """
    positives = np.bincount(parts, truth)
    recalls = np.bincount(parts, truth & is_predicted) / positives
    # What each split would have said, had it named as many rows as have the class, from the top of its ranking.
    better = np.zeros(len(truth), bool)
    scores = np.nan_to_num(scores, nan=-np.inf)
    for part, count in enumerate(positives.astype(int)):
        better[parts == part] = scores[parts == part] >= np.sort(scores[parts == part])[-count]
    errors = np.bincount(parts, truth != is_predicted)
    changed = np.bincount(parts, better != is_predicted)
    saved = errors - np.bincount(parts, truth != better)
    low = recalls < _POOR_RECALL
    # Either some splits are beyond doubt by themselves, by McNemar's statistic, or they are all together.
    alone = low & (saved >= _LEAST_SHARE_OF_ERRORS * errors) & (saved**2 > _LEAST_EVIDENCE * changed)
    if alone.mean() >= _LEAST_SHARE_OF_SPLITS:
        return float(recalls[alone].mean())
    matters = saved.sum() >= _LEAST_SHARE_OF_ERRORS * errors.sum() and saved.sum() * distinct >= _LEAST_ERRORS
    return float(recalls.mean()) if recalls.mean() < _POOR_RECALL and matters else None
