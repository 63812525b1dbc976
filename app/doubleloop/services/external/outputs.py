"""Turn sent predictions into a model's output."""

from collections.abc import Mapping

import numpy as np
from scipy import stats

from doubleloop.arrays import Floats, Ints
from doubleloop.errors import Invalid, listed, quoted
from doubleloop.experiment.entry import Entry
from doubleloop.services.external.columns import SentColumns
from doubleloop.spec.base import Notice
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

# Probabilities that were rounded to two decimals can miss 1 by this much for each class.
_ROUNDING = 0.0051


def output_of(entry: Entry, sent: SentColumns, by_split: Mapping[int, Ints]) -> tuple[Output, list[Notice]]:
    """The output for all the predictions, in the request's order, and a warning for each guess. Raises Invalid."""
    problem = entry.problem
    if not problem.classes:
        return _of_numbers(sent, by_split)
    if (scores := sent.scores) is None:
        return Output(_predicted_classes(sent)), []
    for split, indices in by_split.items():
        _check_scores(problem, sent, indices, scores[indices], entry.splits[split][0])
    are_probabilities, notices = _are_probabilities(problem, sent, scores)
    if problem.is_binary:
        # One class's score implies the other's.
        of_other_class = 1 - scores[:, ::-1] if are_probabilities else -scores[:, ::-1]
        scores = np.where(np.isnan(scores), of_other_class, scores)
    if problem.labels:
        implied = (scores > (0.5 if are_probabilities else 0)).astype(np.intp)
    else:
        implied = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)
    predicted = _predicted_classes(sent) if sent.names_any_prediction else implied
    if np.mean(predicted != implied) > 0.5:
        message = "Most predicted classes are not those with the highest score. Check that no labels are swapped."
        notices.append(Notice(code="scores_disagree", message=message))
    if are_probabilities:
        return Output(predicted, probability=np.nan_to_num(scores)), notices
    return Output(predicted, decision=scores), notices


def _of_numbers(sent: SentColumns, by_split: Mapping[int, Ints]) -> tuple[Output, list[Notice]]:
    """The output where no classes are predicted. Risks by a horizon rank the rows, if nothing else is sent to."""
    if np.isnan(sent.risks).all():
        return Output(sent.predicted), []
    predicted = sent.risks if np.isnan(sent.predicted).all() else sent.predicted
    for field, values in (("risk", sent.risks), ("predicted", predicted)):
        if np.isnan(values).any():
            raise sent.refusal(int(np.isnan(values).argmax()), field, f"It has no {field}. Give that for all or none.")
    ranks = [
        stats.rankdata([predicted[rows], sent.risks[rows]], axis=1) - (len(rows) + 1) / 2 for rows in by_split.values()
    ]
    if sum(of_scores @ of_risks for of_scores, of_risks in ranks) >= 0:
        return Output(predicted), []
    message = "risk falls where predicted rises. Check that it is the chance of the event, and not that of survival."
    return Output(predicted), [Notice(code="scores_disagree", message=message)]


def _predicted_classes(sent: SentColumns) -> Ints:
    lacking = np.argwhere(np.isnan(sent.predicted))
    if len(lacking):
        detail = "It holds no prediction. Give predicted or scores, for every row alike."
        raise sent.refusal(lacking[0, 0], "predicted", detail)
    return sent.predicted.astype(np.intp)


def _check_scores(problem: Problem, sent: SentColumns, indices: Ints, scores: Floats, trained: Ints) -> None:
    """Raises Invalid unless a split has a score for each class of its training rows; or of two classes, for one."""
    needed = np.ones(len(problem.labels), dtype=bool) if problem.labels else problem.class_counts(trained) > 0
    is_never_given = np.asarray(np.isnan(scores).all(axis=0))
    if problem.is_binary and is_never_given.sum() == 1:
        needed = ~is_never_given
    lacking = np.argwhere(np.isnan(scores) & needed)
    if len(lacking):
        row, code = lacking[0]
        detail = f"There is no score for {quoted(problem.classes[code])}. Give every row a finite one for each label."
        raise sent.refusal(indices[row], "scores", detail)


def _are_probabilities(problem: Problem, sent: SentColumns, scores: Floats) -> tuple[bool, list[Notice]]:
    stated = sent.score_kinds
    if len(stated) > 1:
        raise Invalid.at((), f"The scores are of two kinds, {listed(sorted(stated))}. Send one kind.")
    is_within = ~((scores < 0) | (scores > 1 + 1e-6)).any(axis=1)
    is_lone = np.isnan(scores).any(axis=1) & problem.is_binary
    sums_to_one = np.abs(np.nansum(scores, axis=1) - 1) <= _ROUNDING * scores.shape[1]
    fits = is_within if problem.labels else is_within & (sums_to_one | is_lone)
    if stated == {"decision"}:
        return False, []
    if fits.all():
        return True, []
    if stated:
        detail = "These are no probabilities, which lie from 0 to 1, and over the classes sum to 1. Correct them."
        raise sent.refusal(int(fits.argmin()), "scores", detail)
    message = "The scores are no probabilities, so they are taken as decision values, which only rank the rows."
    return False, [Notice(code="decision_values", message=message)]
