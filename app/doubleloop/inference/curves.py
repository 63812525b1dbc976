"""ROC and precision-recall curves: one for each test set, and their mean.

The scores of different fits need not share a scale, so a curve of them all together can rank methods wrongly.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from doubleloop.arrays import Array, Floats

# The x and the y of its points.
Line = tuple[Floats, Floats]
# Whether each row of a test set has the class, its score for it, and any weights.
Scored = tuple[Array, Floats, Floats | None]

_GRID = np.linspace(0, 1, 501)


@dataclass(frozen=True)
class Curves:
    """One method's curves. `value` is the AUC or the average precision: the mean over `splits` test sets."""

    by_split: list[Line]
    main: Line
    value: float
    # 0 where no test set has a value of its own, so that both `main` and `value` are of all predictions pooled.
    splits: int
    # The share of rows that have the class.
    share: float


def curves(kind: str, tests: Sequence[Scored]) -> Curves | None:
    """The curves of one method's test sets, or None where the rows, even all together, have one class."""
    truths, scores, weights = zip(*tests, strict=True)
    pooled = np.concatenate(truths), np.concatenate(scores), None if weights[0] is None else np.concatenate(weights)
    both = [test for test in tests if 0 < test[0].sum() < len(test[0])]
    if not 0 < pooled[0].sum() < len(pooled[0]):
        return None
    used = both or [pooled]
    if kind == "roc":
        lines: list[Line] = [metrics.roc_curve(*test, sample_weight=row_weights)[:2] for *test, row_weights in used]
        mean = np.append(0, _GRID), np.append(0, np.mean([np.interp(_GRID, *line) for line in lines], axis=0))
        values = [metrics.auc(*line) for line in lines]
    else:
        points = (metrics.precision_recall_curve(*test, sample_weight=row_weights) for *test, row_weights in used)
        lines = [(recall[::-1], precision[::-1]) for precision, recall, _ in points]
        # Steps, since a straight line between two points would overstate the precision.
        mean = _GRID, np.mean([y[np.maximum(np.searchsorted(x, _GRID), 1)] for x, y in lines], axis=0)
        values = [np.diff(x) @ y[1:] for x, y in lines]
    share = float(np.mean([np.average(truth, weights=row_weights) for truth, _, row_weights in used]))
    value = float(np.mean(values))
    if len(lines) == 1:
        return Curves([], lines[0], value, len(both), share)
    return Curves(lines, mean, value, len(both), share)
