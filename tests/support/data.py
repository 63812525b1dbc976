"""Seeded tables."""

import numpy as np
import pandas as pd

from doubleloop.data.table import Coded
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Problem


def blobs(rows=90, columns=4, classes=2, seed=0, origins=None):
    random = np.random.RandomState(seed)
    y = random.permutation(rows) % classes
    x = random.normal(size=(rows, columns)) + 0.9 * random.normal(size=(classes, columns))[y]
    frame = pd.DataFrame(x.round(5), columns=[f"x{index}" for index in range(columns)]).assign(y=y)
    return frame.assign(clinic=[f"c{code:02}" for code in random.permutation(rows) % origins]) if origins else frame


def clinics(counts, seed=0):
    """`counts` holds each clinic's rows by class."""
    rows = [(f"c{i}", "abcdefgh"[c]) for i, row in enumerate(counts) for c, n in enumerate(row) for _ in range(n)]
    frame = pd.DataFrame(rows, columns=["clinic", "y"])
    return frame.assign(x=np.random.RandomState(seed).normal(size=len(frame)).round(4) + (frame.y == "b"))


def problem_of(y, groups=None, task="classification", positive=None):
    y = np.asarray(y)
    count = 0 if task == "regression" else y.shape[1] if y.ndim == 2 else y.max() + 1
    origins = None if groups is None else Coded(np.asarray(groups), [f"c{code}" for code in range(max(groups) + 1)])
    return Problem(TASKS[task], y, [str(code) for code in range(count)], np.arange(len(y)), positive, origins)
