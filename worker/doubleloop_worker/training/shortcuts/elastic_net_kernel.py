"""Each row's terms of the log loss for two classes, rounded as `portable/elastic_net.py` rounds them with NumPy."""

import math

import numpy as np

from doubleloop.arrays import Floats
from doubleloop_worker.training.shortcuts.compiling import compiled


@compiled
def binary_terms(scores: Floats, truth: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """By row and times its share: log(1 + exp(score)), the score if the row is true, and the loss's slope.

    The arguments and the slopes have one column.
    """
    normalisers = np.empty(len(scores))
    of_truth = np.empty(len(scores))
    slopes = np.empty((len(scores), 1))
    for row in range(len(scores)):
        score = scores[row, 0]
        share = shares[row, 0]
        odds_against = math.exp(-score)
        normaliser = math.log1p(math.exp(score)) if score < 0 else score + math.log1p(odds_against)
        normalisers[row] = share * normaliser
        of_truth[row] = share * truth[row, 0] * score
        slopes[row, 0] = share * (1 / (1 + odds_against) - truth[row, 0])
    return normalisers, of_truth, slopes
