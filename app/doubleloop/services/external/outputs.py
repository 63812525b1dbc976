"""Turn sent predictions into a model's output, in the codes of their problem."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

import numpy as np

from doubleloop.arrays import Array, Floats, Ints
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.services.external.reading import Sent
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import label_among, label_of
from doubleloop.tasks.outputs import Output
from doubleloop.tasks.problem import Problem

# Probabilities that were rounded to two decimals can miss 1 by this much for each class.
_ROUNDING = 0.0051


class OutputReader:
    """Reads the splits of one request, and keeps a warning for each guess that it makes."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.notices = problem, list[Notice]()
        self._code_of = cache(self._find_code)

    def outputs(self, by_split: Mapping[int, Sequence[Sent]], trained: Mapping[int, Ints]) -> dict[int, Output]:
        """`trained` holds each split's training positions. Raises Invalid."""
        sent = [each for own in by_split.values() for each in own]
        if not self._problem.task.has_classes:
            whole = Output(np.array(list(map(_number, sent))))
        elif not any(each.said.scores for each in sent):
            whole = Output(np.array(list(map(self._predicted, sent))))
        else:
            scores = np.vstack([self._scores(own, trained[split]) for split, own in by_split.items()])
            whole = self._with_scores(sent, scores)
        ends = np.cumsum([len(own) for own in by_split.values()])
        return dict(zip(by_split, map(whole.take, np.split(np.arange(len(sent)), ends[:-1])), strict=True))

    def _find_code(self, label: str) -> int | None:
        classes = self._problem.classes
        if (meant := label_among(label, classes)) in classes:
            return classes.index(meant)
        # Python, R and JSON each spell these their own way.
        alike = [code for code, name in enumerate(classes) if name.lower() == label.lower() in ("true", "false")]
        return alike[0] if len(alike) == 1 else None

    def _code(self, each: Sent, field: str, label: str | float | bool) -> int:
        if (code := self._code_of(text := label if isinstance(label, str) else label_of(label))) is None:
            raise each.refusal(field, unknown("label", text, self._problem.classes))
        return code

    def _predicted(self, each: Sent) -> int | Array:
        said = each.said.predicted
        if said is None or (said == "" and self._problem.task.has_one_class_a_row):
            raise each.refusal("predicted", "It holds no prediction. Give predicted or scores, for every row alike.")
        if self._problem.task.has_one_class_a_row:
            if isinstance(said, list):
                raise each.refusal("predicted", "A row has one class. Give it by itself, and not in a list.")
            return self._code(each, "predicted", said)
        codes = [self._code(each, "predicted", label) for label in _labels(said)]
        return np.isin(np.arange(len(self._problem.classes)), codes).astype(np.intp)

    def _scores(self, sent: Sequence[Sent], trained: Ints) -> Floats:
        """By row and class, with NaN for a class that needs no score."""
        problem = self._problem
        scores = np.full((len(sent), len(problem.classes)), np.nan)
        for own, each in zip(scores, sent, strict=True):
            for label, value in (each.said.scores or {}).items():
                if not math.isnan(own[code := self._code(each, "scores", label)]):
                    raise each.refusal("scores", f"{quoted(problem.classes[code])} has two scores. Keep one.")
                own[code] = np.nan if value is None else value
        needed = problem.class_counts(trained) > 0 if problem.task.has_one_class_a_row else True
        if problem.is_binary and np.isnan(scores).all(axis=0).sum() == 1:
            needed = ~np.isnan(scores).all(axis=0)
        for row, code in np.argwhere(np.isnan(scores) & needed)[:1].tolist():
            detail = (
                f"There is no score for {quoted(problem.classes[code])}. Give every row a finite one for each label."
            )
            raise sent[row].refusal("scores", detail)
        return scores

    def _with_scores(self, sent: Sequence[Sent], scores: Floats) -> Output:
        are_probabilities = self._are_probabilities(sent, scores)
        if self._problem.is_binary:
            scores = np.where(np.isnan(scores), are_probabilities - scores[:, ::-1], scores)
        if self._problem.task.has_one_class_a_row:
            implied = np.where(np.isnan(scores), -np.inf, scores).argmax(axis=1)
        else:
            implied = (scores > 0.5 * are_probabilities).astype(np.intp)
        is_given = any(each.said.predicted not in (None, "") for each in sent)
        predicted = np.array(list(map(self._predicted, sent))) if is_given else implied
        if np.mean(predicted != implied) > 0.5:
            message = "Most predicted classes are not those with the highest score. Check that no labels are swapped."
            self.notices.append(Notice(code="scores_disagree", message=message))
        return Output(predicted, None, np.nan_to_num(scores)) if are_probabilities else Output(predicted, scores)

    def _are_probabilities(self, sent: Sequence[Sent], scores: Floats) -> bool:
        problem, stated = self._problem, {each.said.score_kind for each in sent} - {None}
        if len(stated) > 1:
            raise Invalid.at((), f"The scores are of two kinds, {listed(sorted(map(str, stated)))}. Send one kind.")
        within = ~((scores < 0) | (scores > 1 + 1e-6)).any(axis=1)
        is_lone = np.isnan(scores).any(axis=1) & problem.is_binary
        sums_to_one = np.abs(np.nansum(scores, axis=1) - 1) <= _ROUNDING * scores.shape[1]
        fits = within & (sums_to_one | is_lone | problem.task.has_several_targets)
        if stated == {"probability"} and not fits.all():
            detail = "These are no probabilities, which lie from 0 to 1, and over the classes sum to 1. Correct them."
            raise sent[int(fits.argmin())].refusal("scores", detail)
        if not stated and not fits.all():
            message = "The scores are no probabilities, so they are taken as decision values, which only rank the rows."
            self.notices.append(Notice(code="decision_values", message=message))
        return stated != {"decision"} and bool(fits.all())


def _labels(said: object) -> list[str | float]:
    """A list; or in a CSV, one in JSON or parted by semicolons."""
    if isinstance(said, str) and said.startswith("["):
        with suppress(ValueError):
            return list(map(str, json.loads(said)))
    return said if isinstance(said, list) else [label.strip() for label in str(said).split(";") if label.strip()]


def _number(each: Sent) -> float:
    said = each.said.predicted
    if each.said.scores:
        raise each.refusal("scores", "The target has no classes to score. Give only predicted.")
    with suppress(ValueError, OverflowError):
        if isinstance(said, str | float | int) and not isinstance(said, bool) and math.isfinite(value := float(said)):
            return value
    raise each.refusal("predicted", f"predicted cannot be {quoted(said)}. Give a finite number.")
