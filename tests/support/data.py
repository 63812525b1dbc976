"""Seeded tables."""

import numpy as np
import pandas as pd

from doubleloop.data.table import Coded
from doubleloop.tasks import TASKS
from doubleloop.tasks.problem import Problem
from doubleloop_worker.training.plain import plain_model, row_output, scored_output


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


def fit_plainly(fold, recipe):
    model = plain_model(fold, recipe)
    return scored_output(fold, model, row_output(fold, model, fold.features.matrix[fold.test]))


def subjects(count=20, rows=10, signal=3.0, seed=0):
    """Near-identical rows of each subject, who has one label."""
    random = np.random.RandomState(seed)
    y = np.arange(count) % 2
    x = np.repeat(random.normal(size=(count, 3)) + signal * y[:, None], rows, axis=0)
    frame = pd.DataFrame((x + 0.01 * random.normal(size=x.shape)).round(5), columns=["x0", "x1", "x2"])
    return frame.assign(y=np.repeat(y, rows), who=np.repeat([f"s{each:02}" for each in range(count)], rows))


def planted(rows=120, noise=500, count=5, strength=1.3, seed=0):
    """Columns of noise, and a few whose names start with `real`."""
    random = np.random.RandomState(seed)
    y, x = random.permutation(rows) % 2, random.normal(size=(rows, noise + count))
    x[:, noise:] += strength * y[:, None]
    names = [f"noise{index}" for index in range(noise)] + [f"real{index}" for index in range(count)]
    return pd.concat([pd.DataFrame(x.round(4), columns=names), pd.Series(y, name="y")], axis=1)


def with_genes(frame, count=20, seed=0):
    """The patients with columns of genes, of which the first tells of `y` what their other columns do not."""
    random = np.random.RandomState(seed)
    genes = random.normal(size=(len(frame), count))
    genes[:, 0] += 2 * frame.y
    return frame.join(pd.DataFrame(genes.round(4), columns=[f"G{index}" for index in range(count)]))


def patients(rows=140, seed=0):
    """Clinics, a category, gaps, weights, a rare class, a number, and a censored time that all follow the features."""
    frame, random = blobs(rows, 3, origins=12, seed=seed), np.random.RandomState(seed + 1)
    frame["stage"] = random.choice(["early", "late", "middle"], rows)
    risk = frame.x0 + frame.x1 / 2 + (frame.stage == "late")
    ends, leaves = np.ceil(random.exponential(30 * np.exp(-risk / 2))), random.randint(1, 90, rows)
    frame = frame.assign(
        y=(risk + random.normal(size=rows) > np.quantile(risk, 0.7)).astype(int),
        amount=(10 * risk + random.normal(size=rows)).round(3),
        days=np.minimum(ends, leaves),
        died=(ends <= leaves).astype(int),
        w=random.choice([0.5, 1, 3], rows),
    )
    frame.loc[random.choice(rows, rows // 10), "x1"] = np.nan
    return frame
