"""Signs that sent predictions are not what they are taken for: other rows', or turned round."""

from collections.abc import Iterable

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import listed
from doubleloop.inference.below_chance import below_chance
from doubleloop.inference.pooling import Tested
from doubleloop.services.external.columns import SentColumns
from doubleloop.spec.base import Notice
from doubleloop.tasks.problem import Problem

BELOW_CHANCE = "below_chance"
OTHER_ROWS = "predictions_of_other_rows"


def are_of_other_rows(problem: Problem, test: Ints, sent: SentColumns, indices: Ints) -> bool:
    """Whether the outcomes that came with a split's predictions cannot be those of its test rows, however coded."""
    truth, times = problem.task.truth_and_times(problem.y[test])
    is_coded = problem.task.outcomes(problem.y[test])[0][1]
    agrees = _is_recoding if is_coded else _has_same_order
    if not agrees(truth, sent.truth[indices]):
        return True
    return times is not None and not _has_same_order(times, sent.times[indices])


def _is_recoding(truth: Array, sent: Floats) -> bool:
    """Whether the one follows from the other, wherever something was sent."""
    is_given = ~np.isnan(sent)
    pairs = np.unique(np.column_stack([sent, truth])[is_given], axis=0)
    return len(pairs) in (len(np.unique(sent[is_given])), len(np.unique(truth[is_given], axis=0)))


def _has_same_order(truth: Array, sent: Floats) -> bool:
    """Whether the sent values are in the order of the true ones, as after other units, a logarithm or rounding."""
    is_given = ~np.isnan(sent)
    in_true_order = sent[is_given][np.lexsort((sent[is_given], truth[is_given]))]
    return bool(np.all(np.diff(in_true_order) >= 0))


def of_other_rows(splits: list[int]) -> list[Notice]:
    """The warning for the splits whose predictions came with other rows' outcomes."""
    if not splits:
        return []
    message = (
        f"The true outcomes that were sent with split {listed(splits)} are not those of the rows that were named, so "
        "the predictions seem to be for other rows, and the scores are wrong. Check that no row was sorted or dropped "
        "on the way, and send them again with replace."
    )
    return [Notice(code=OTHER_ROWS, message=message)]


def of_ranking(problem: Problem, splits: Iterable[Tested]) -> list[Notice]:
    """The warning that the predictions rank the rows the wrong way round."""
    if (sentence := below_chance(problem, splits)) is None:
        return []
    message = f"{sentence} {problem.task.advice_if_reversed} Then send them again with replace."
    return [Notice(code=BELOW_CHANCE, message=message)]
