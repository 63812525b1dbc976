"""The folds on which a calibration or a threshold is fitted."""

import numpy as np

from doubleloop.arrays import Array, Ints
from doubleloop.data.table import Coded
from doubleloop.resampling.base import INNER_FOLDS
from doubleloop.resampling.kfold import most_folds
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splits import Splits
from doubleloop.resampling.splitters import outer_splits
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Problem


def wrapper_folds(y: Array, groups: Ints | None, folds: int | None, seed: int) -> Splits:
    """Stratified folds of one fit's training rows, with origins whole, whatever kind of split made those rows."""
    classes, codes = np.unique(y, return_inverse=True)
    origins = None if groups is None else Coded(groups, [])
    rows = Problem(CLASSIFICATION, codes, list(map(str, classes)), np.arange(len(y)), origins=origins)
    folds = folds or min(INNER_FOLDS, most_folds(rows, stratify=True))
    if not 2 <= folds <= rows.independent_count():
        unit = "rows" if groups is None else "origins"
        raise ValueError(f"These training rows have too few {unit} of each class to calibrate or set a threshold.")
    return outer_splits(rows, SplitSpec(kind="kfold", folds=folds, repeats=1, stratify=True), seed)
