"""Whether predictions rank the rows clearly worse than chance, as where something is coded the other way round."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import stats

from doubleloop.errors import quoted
from doubleloop.inference.independence import why_dependent
from doubleloop.inference.pooling import Tested
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import score_at

_FALSE_ALARMS = 0.001
_CLEARLY_BELOW = 0.45


@dataclass(frozen=True)
class _Concordance:
    """The share of pairs of rows that one split's predictions put in the right order."""

    # In words, such as "AUC".
    measure: str
    value: float
    # If the predictions were noise.
    variance: float


def below_chance(problem: Problem, splits: Iterable[Tested]) -> str | None:
    """A sentence on the ranking, if it is clearly worse than chance. Splits are judged apart, as pooling biases it."""
    by_measure: dict[str, list[_Concordance]] = {}
    is_tested = np.zeros(len(problem.y), bool)
    predictions = 0
    for split in splits:
        is_tested[split.positions] = True
        predictions += len(split.positions)
        for concordance in _concordances(problem, split):
            by_measure.setdefault(concordance.measure, []).append(concordance)
    if not by_measure:
        return None
    # A row that several splits test counts once, and so do the dependent rows of one origin.
    tested = problem.subset(np.flatnonzero(is_tested))
    units = tested.independent_count() if why_dependent(tested) else len(tested.y)
    critical = stats.norm.isf(_FALSE_ALARMS / len(by_measure))
    for measure, concordances in by_measure.items():
        mean = float(np.mean([of_split.value for of_split in concordances]))
        error = math.sqrt(sum(of_split.variance for of_split in concordances) * predictions / units) / len(concordances)
        if mean < min(_CLEARLY_BELOW, 0.5 - critical * error):
            return f"The predictions rank the rows clearly worse than chance: the {measure} is {mean:.2f}."
    return None


def _concordances(problem: Problem, split: Tested) -> Iterator[_Concordance]:
    truth = problem.y[split.positions]
    output = split.output
    if problem.classes:
        yield from _of_classes(problem, split)
    elif "concordance" in problem.task.metrics:
        value = score_at("concordance", problem, split.positions, output).value
        if value is not None:
            yield _Concordance(
                "concordance", value, _variance_of_kendall(max(problem.subset(split.positions).event_count or 0, 2))
            )
    elif np.ptp(truth) > 0 and np.ptp(output.predicted) > 0:
        tau = float(stats.kendalltau(truth, output.predicted).statistic)
        yield _Concordance("share of pairs in the right order", (1 + tau) / 2, _variance_of_kendall(len(truth)))


def _variance_of_kendall(rows: int) -> float:
    """The variance of (1 + tau) / 2 under chance, where tau is Kendall's."""
    return (2 * rows + 5) / (18 * rows * (rows - 1))


def _of_classes(problem: Problem, split: Tested) -> Iterator[_Concordance]:
    """The AUC of each class against the rest, with the variance of Mann and Whitney's statistic."""
    truth = problem.y[split.positions]
    output = split.output
    scores = None if output.ranking is None else output.class_scores("ranking")
    codes = [1] if problem.is_binary else range(len(problem.classes))
    for code in codes:
        has_class = problem.cases(code, split.positions)
        is_predicted = output.predicted[:, code] if truth.ndim == 2 else output.predicted == code
        cases = int(has_class.sum())
        controls = len(truth) - cases
        if cases and controls:
            ranks = stats.rankdata(is_predicted if scores is None else scores[:, code])
            auc = (ranks[has_class].mean() - (cases + 1) / 2) / controls
            measure = "AUC" if problem.is_binary else f"AUC for {quoted(problem.classes[code])}"
            yield _Concordance(measure, float(auc), (len(truth) + 1) / (12 * cases * controls))
