"""libsvm's fit and vote on a ready kernel, without the checks that take longer than a small fit.

This calls scikit-learn's private binding, so it is used only with the release that the tests hold it to.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from doubleloop.arrays import Floats, Ints
from doubleloop.spec.base import Params
from doubleloop_worker.training.shortcuts.interface import PRIVATE_PARTS_ARE_TESTED


def bare_svm(kernel: Floats, y: Ints, test: Floats, params: Params) -> Callable[[float], Ints | None] | None:
    """From C to the predicted classes, or to None where a vote is too close to call. `y` must be sorted."""
    classes, codes = np.unique(y, return_inverse=True)
    if not PRIVATE_PARTS_ARE_TESTED or params["break_ties"] or params["max_iter"] != -1 or len(classes) < 2:
        return None
    from sklearn.svm import _libsvm

    options = {name: params[name] for name in ("tol", "shrinking", "cache_size")}
    options |= {"class_weight": compute_class_weight(params["class_weight"], classes=classes, y=y)}
    targets, bounds = codes.astype(np.float64), np.searchsorted(codes, np.arange(len(classes) + 1))
    (first, second), one_hot = np.triu_indices(len(classes), 1), np.eye(len(classes))
    largest = np.abs(test).max()
    _libsvm.set_verbosity_wrap(0)

    def predict(cost: float) -> Ints | None:
        support, _, _, found, intercepts, *_ = _libsvm.fit(kernel, targets, kernel="precomputed", C=cost, **options)
        coefficients = np.zeros((len(y), len(classes) - 1))
        coefficients[support] = found.T
        # What each class's rows add to the decision between it and each other class.
        sums = np.stack([test[:, a:b] @ coefficients[a:b] for a, b in pairwise(bounds)])
        decisions = (sums[first, :, second - 1] + sums[second, :, first]).T + intercepts
        if not np.abs(decisions).min() > 1e-12 * largest * np.abs(found).sum():
            return None
        votes = (decisions > 0) @ one_hot[first] + (decisions < 0) @ one_hot[second]
        return np.asarray(classes[votes.argmax(axis=1)])

    return predict
