"""The grouped splitter beside StratifiedGroupKFold: how evenly it shares out the classes, and how long it takes.

python benchmarks/splitter.py gaps
python benchmarks/splitter.py speed
"""

import sys
import time
import warnings
from collections.abc import Iterable

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from doubleloop.arrays import Ints
from doubleloop.data.table import Coded
from doubleloop.resampling.spec import SplitSpec
from doubleloop.resampling.splitters import outer_splits
from doubleloop.tasks import CLASSIFICATION
from doubleloop.tasks.problem import Problem

Pairs = Iterable[tuple[Ints, Ints]]


def layout(random: np.random.RandomState, origins: int, classes: int) -> tuple[Ints, Ints]:
    """Origins of log-normal size, each with its own mix of classes."""
    sizes = np.ceil(random.lognormal(2, 1, origins)).astype(int)
    y = np.concatenate([random.choice(classes, size, p=random.dirichlet(np.ones(classes))) for size in sizes])
    return np.unique(y, return_inverse=True)[1], np.repeat(np.arange(origins), sizes)


def ours(y: Ints, groups: Ints, folds: int, seed: int) -> Pairs:
    """The service's stratified folds."""
    problem = Problem(CLASSIFICATION, y, [], np.arange(len(y)), origins=Coded(groups, []))
    return list(outer_splits(problem, SplitSpec(kind="kfold", folds=folds, repeats=1, stratify=True), seed))


def theirs(y: Ints, groups: Ints, folds: int, seed: int) -> Pairs:
    """scikit-learn's stratified folds."""
    return list(StratifiedGroupKFold(folds).split(y, y, groups))


def gap(y: Ints, pairs: Pairs, folds: int) -> float:
    """The root mean square by which the folds miss their share of each class."""
    totals = np.bincount(y)
    shares = np.array([np.bincount(y[test], minlength=len(totals)) / totals for _, test in pairs])
    return float(np.sqrt(np.mean((shares - 1 / folds) ** 2)))


def gaps() -> None:
    """Print the mean gaps, as docs/performance.md quotes them."""
    random = np.random.RandomState(0)
    for fewest, most in ((6, 100), (6, 15), (16, 60), (61, 300)):
        found = []
        for seed in range(200):
            y, groups = layout(random, random.randint(fewest, most + 1), random.randint(2, 6))
            folds = random.randint(3, 6)
            found.append([gap(y, split(y, groups, folds, seed), folds) for split in (ours, theirs)])
        own, other = np.mean(found, axis=0)
        print(f"| {fewest} to {most} | {own:.4f} | {other:.4f} | {own / other:.2f} |")


def speed() -> None:
    """Print the time and the gap of both splitters on many origins."""
    y, groups = layout(np.random.RandomState(0), 20_000, 3)
    for split in (ours, theirs):
        start = time.perf_counter()
        pairs = split(y, groups, 5, 0)
        seconds = time.perf_counter() - start
        print(f"20,000 origins, {len(y):,} rows, {split.__name__}: {seconds:.2f} s, gap {gap(y, pairs, 5):.6f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    (speed if sys.argv[1] == "speed" else gaps)()
