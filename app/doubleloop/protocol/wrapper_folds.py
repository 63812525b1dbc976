"""The folds on which a calibration or a threshold is fitted."""

import numpy as np

from doubleloop.protocol import design
from doubleloop.protocol.arrays import Array, Ints
from doubleloop.protocol.problem import Problem
from doubleloop.protocol.splits import Splits
from doubleloop.protocol.splitters import outer_splits
from doubleloop.protocol.table import Coded
from doubleloop.spec.experiment import SplitSpec


def wrapper_folds(y: Array, groups: Ints | None, folds: int | None, seed: int) -> Splits:
    classes, codes = np.unique(y, return_inverse=True)
    origins = None if groups is None else Coded(groups, [])
    rows = Problem("classification", codes, list(map(str, classes)), np.arange(len(y)), origins=origins)
    folds = folds or min(design.INNER_FOLDS, design.most_folds(rows, stratify=True))
    if not 2 <= folds <= rows.independent_count():
        unit = "rows" if groups is None else "origins"
        raise ValueError(f"These training rows have too few {unit} of each class to calibrate or set a threshold.")
    return outer_splits(rows, SplitSpec(kind="kfold", folds=folds, repeats=1, stratify=True), seed)
