"""The rounds of gradient boosting (Friedman 2001) on rows that are binned once, with each tree grown by the kernel.

The scores must equal those of scikit-learn's histogram boosting to the last bit, early stopping included. Its bins and
its losses are private, and are used as they are, so this serves only with the release that the tests hold it to.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import train_test_split

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.portable.early_stopping import boosting_parts, stops_early
from doubleloop.portable.rows import Rows
from doubleloop_worker.training.shortcuts.trees.leafwise import Grower, add_tree

_TREES_DRAWN_AHEAD = 20


@dataclass(frozen=True)
class Binned:
    """The rows of a fit as numbers of bins: those to train on, then any that are held back, and then the test rows."""

    bins: Array
    bin_ends: Ints
    # Their classes are numbered without gaps.
    train: Rows
    held: Rows | None
    loss: Any
    # What an improvement must exceed, or None if the fit does not stop early.
    tol: float | None

    @classmethod
    def of(cls, model: Any, rows: Rows, test: Floats) -> "Binned":
        """The rows as the plain fit of this unfitted model would divide, weigh and bin them."""
        from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

        changes, train, held = boosting_parts(model, rows)
        model = clone(model).set_params(**changes)
        seed, _ = _seeds(model)
        stops = stops_early(model, train)
        if stops and held is None and model.validation_fraction is not None:
            strata = train.y if is_classifier(model) else None
            positions = np.arange(len(train.y))
            size = model.validation_fraction
            kept, held_back = train_test_split(positions, test_size=size, stratify=strata, random_state=seed)
            held = train.take(held_back)
            train = train.take(kept)
        classes = np.unique(rows.y) if is_classifier(model) else None
        model.n_trees_per_iteration_ = 1 if classes is None or len(classes) == 2 else len(classes)
        loss = model._get_loss(sample_weight=train.weights)
        if classes is None and not (loss.in_y_true_range(rows.y) and rows.y.any()):
            raise ValueError("The loss does not take these targets.")

        mapper = _BinMapper(n_bins=model.max_bins + 1, random_state=seed, n_threads=1)
        mapper.fit(train.x, sample_weight=train.weights)
        bin_ends = np.cumsum(mapper.n_bins_non_missing_, dtype=np.int64)
        parts = [train.x, test] if held is None else [train.x, held.x, test]
        bins = np.vstack([mapper.transform(x) for x in parts]).astype(np.uint32, order="C")
        bins += np.append(0, bin_ends[:-1]).astype(np.uint32)
        return cls(
            bins, bin_ends, _coded(train, classes), held and _coded(held, classes), loss, model.tol if stops else None
        )


def bytes_needed(model: Any, rows: int, columns: int) -> int:
    """The most memory that the kernel takes for this model."""
    return columns * (8 * rows + 36 * min(model.max_bins, rows) * _most_leaves(model, rows))


def staged_scores(model: Any, binned: Binned) -> Iterator[Floats]:
    """The test rows' scores after each round, with a column for each tree of a round. Each overwrites the last."""
    train = binned.train
    held = binned.held
    loss = binned.loss
    count = len(train.y)
    first_test = count + (len(held.y) if held else 0)
    baseline = loss.fit_intercept_only(train.y, train.weights).reshape(1, -1)
    scores = np.asfortranarray(np.repeat(baseline, len(binned.bins), axis=0))
    gradients = np.empty((count, scores.shape[1]), np.float32, order="F")
    hessians = np.ones_like(gradients)

    most_leaves = _most_leaves(model, count)
    # numba takes a plain tuple much sooner than a named one.
    grower = tuple(Grower.of(binned.bins, binned.bin_ends, count, most_leaves, model))
    masks = _Masks(model, len(binned.bin_ends), 2 * most_leaves)
    of_training = scores[:count]
    of_each_tree = list(zip(gradients.T, hessians.T, scores.T, strict=True))

    def merit() -> float:
        judged, of_judged = (held, scores[count:first_test]) if held else (train, of_training)
        return -float(loss(judged.y, of_judged, judged.weights))

    merits = [] if binned.tol is None else [merit()]
    for _ in range(model.max_iter):
        if loss.constant_hessian:
            loss.gradient(train.y, of_training, train.weights, gradients)
        else:
            loss.gradient_hessian(train.y, of_training, train.weights, gradients, hessians)
        for of_gradients, of_hessians, of_scores in of_each_tree:
            masks.use(add_tree(grower, of_gradients, of_hessians, masks.ahead, of_scores))
        yield scores[first_test:]
        if binned.tol is not None:
            merits.append(merit())
            patience = model.n_iter_no_change
            if len(merits) > patience and not max(merits[-patience:]) > merits[-patience - 1] + binned.tol:
                return


class _Masks:
    """Which columns each search of a leaf tries, drawn ahead so that one tree never runs out."""

    def __init__(self, model: Any, columns: int, most_for_a_tree: int) -> None:
        self._random = np.random.default_rng(_seeds(model)[1])
        self._needed = most_for_a_tree
        is_tried = np.arange(columns) < math.ceil(model.max_features * columns)
        self._tries_all = is_tried.all()
        self._unshuffled = np.tile(is_tried, (_TREES_DRAWN_AHEAD * most_for_a_tree, 1))
        self.ahead = self._unshuffled if self._tries_all else self._random.permuted(self._unshuffled, axis=1)

    def use(self, count: int) -> None:
        """Drop the masks that a tree has taken."""
        if self._tries_all:
            return
        self.ahead = self.ahead[count:]
        if len(self.ahead) < self._needed:
            self.ahead = np.vstack([self.ahead, self._random.permuted(self._unshuffled, axis=1)])


def _seeds(model: Any) -> Array:
    """The seed that divides the rows, and the one that draws the columns."""
    return np.random.RandomState(model.random_state).randint(2**32 - 1, size=2, dtype=np.uint64)


def _most_leaves(model: Any, rows: int) -> int:
    """The limit on a tree's leaves; or where the other limits bind first, one more than they allow."""
    possible = min(rows // model.min_samples_leaf, 2 ** min(model.max_depth or 60, 60))
    return int(min(model.max_leaf_nodes or rows + 1, possible + 1))


def _coded(rows: Rows, classes: Array | None) -> Rows:
    y = rows.y if classes is None else np.searchsorted(classes, rows.y)
    return replace(rows, x=None, y=np.ascontiguousarray(y, float))
