"""Gather sent predictions into arrays, in the codes of their problem, so that millions of them take little memory."""

import json
import math
from array import array
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from doubleloop.arrays import Floats, Ints
from doubleloop.errors import Invalid, quoted, unknown
from doubleloop.experiment.entry import Entry
from doubleloop.rendering.csv_files import unescaped
from doubleloop.services.external.reading import Sent, refusal_at
from doubleloop.spec.labels import label_among, label_of, spelling_of


@dataclass(frozen=True)
class SentColumns:
    """All the predictions of a request, in its order. NaN stands for what was not given."""

    splits: Ints
    rows: Ints
    lines: Ints
    # A number or a class code for each; or with several labels, a row of 0 and 1.
    predicted: Floats
    names_any_prediction: bool
    # By class, unless no prediction has scores.
    scores: Floats | None
    score_kinds: set[str]
    # The chance of the event by the horizon.
    risks: Floats
    # What came with each as its true outcome: a number, or a code that stands for its text.
    truth: Floats
    times: Floats

    def refusal(self, index: int, field: str, detail: str) -> Invalid:
        """The error for a fault in the prediction with this index."""
        return refusal_at(int(index), int(self.lines[index]), (field,), detail)


def gather(entry: Entry, predictions: Iterable[Sent]) -> SentColumns:
    """The predictions as arrays. Raises Invalid for one that names no row of this dataset, or none of its classes."""
    gatherer = _Gatherer(entry)
    for sent in predictions:
        gatherer.add(sent)
    return gatherer.columns()


class _Gatherer:
    def __init__(self, entry: Entry) -> None:
        self._entry = entry
        self._problem = entry.problem
        ids = entry.sample_ids
        self._row_of_id = {ids.levels[code]: row for row, code in enumerate(ids.codes.tolist())} if ids else None
        self._code_of = cache(self._find_code)
        self._has_coded_truth = self._problem.task.outcomes(self._problem.y)[0][1]
        self._truth_codes: dict[str, int] = {}
        self._splits, self._rows, self._lines, self._scored = (array("q") for _ in range(4))
        self._predicted, self._scores, self._truth, self._times, self._risks = (array("d") for _ in range(5))
        self._names_any_prediction = False
        self._score_kinds: set[str] = set()

    def add(self, sent: Sent) -> None:
        fields = sent.prediction
        if fields.dataset is not None and self._entry.name not in (fields.dataset, unescaped(fields.dataset)):
            raise sent.refusal("dataset", f"This request is for {quoted(self._entry.name)}. Send each dataset's apart.")
        self._splits.append(fields.split)
        self._rows.append(self._row(sent))
        self._lines.append(sent.line)
        self._risks.append(self._risk(sent))
        self._predicted.extend(self._prediction(sent))
        self._names_any_prediction |= fields.predicted not in (None, "")
        if fields.scores:
            self._scored.append(sent.index)
            self._scores.extend(self._by_class(sent, fields.scores))
        if fields.score_kind:
            self._score_kinds.add(fields.score_kind)
        if sent.truth is not None and self._has_coded_truth:
            self._truth.append(self._truth_codes.setdefault(str(sent.truth), len(self._truth_codes)))
        else:
            self._truth.append(_number(sent, sent.truth))
        self._times.append(_number(sent, sent.time))

    def columns(self) -> SentColumns:
        if not (count := len(self._splits)):
            raise Invalid.at((), "There are no predictions. Send those of one or more whole splits.")
        scores = None
        if self._scored:
            scores = np.full((count, len(self._problem.classes)), np.nan)
            scores[np.asarray(self._scored)] = np.reshape(self._scores, (len(self._scored), -1))
        predicted = np.asarray(self._predicted)
        return SentColumns(
            splits=np.asarray(self._splits),
            rows=np.asarray(self._rows),
            lines=np.asarray(self._lines),
            predicted=predicted.reshape(count, -1) if self._problem.labels else predicted,
            names_any_prediction=self._names_any_prediction,
            scores=scores,
            score_kinds=self._score_kinds,
            risks=np.asarray(self._risks),
            truth=np.asarray(self._truth),
            times=np.asarray(self._times),
        )

    def _row(self, sent: Sent) -> int:
        row = sent.prediction.row
        row_of_id = self._row_of_id
        name = "" if sent.prediction.sample_id is None else str(sent.prediction.sample_id)
        if not name or (row_of_id is None and row is not None and name == "NA"):
            if row is None:
                raise sent.refusal("row", "It does not say which row it is for. Give row or sample_id.")
            return row
        if row_of_id is None:
            raise sent.refusal("sample_id", "The dataset was uploaded without sample_id. Give row instead.")
        if name not in row_of_id:
            name = self._known_id(sent, name, row_of_id)
        if row not in (None, row_of_id[name]):
            cause = f"{quoted(name)} is row {row_of_id[name]}, counting from 0, not {row}."
            raise sent.refusal("row", f"{cause} Give only one.")
        return row_of_id[name]

    @staticmethod
    def _known_id(sent: Sent, name: str, known: dict[str, int]) -> str:
        """The identifier that this stands for, as the service's CSV escapes it or as R and pandas write a number."""
        for spelling in (unescaped(name), label_of(name) if "e" in name.lower() else spelling_of(name)):
            if spelling in known:
                return spelling
        padded = [identifier for identifier in known if identifier.lstrip("0") == name]
        remedy = f"Its zeros were lost, as in {quoted(padded[0])}: read it as text." if padded else "Correct it."
        raise sent.refusal("sample_id", f"No row has the identifier {quoted(name)}. {remedy}")

    def _risk(self, sent: Sent) -> float:
        risk = sent.prediction.risk
        if risk is not None and self._problem.horizon is None:
            remedy = "Leave it out, or run the experiment with one."
            if self._problem.times is None:
                remedy = "Give scores instead." if self._problem.classes else "Leave it out."
            raise sent.refusal("risk", f"risk is the chance of an event by a horizon, and there is none here. {remedy}")
        return math.nan if risk is None else risk

    def _prediction(self, sent: Sent) -> list[float]:
        predicted = sent.prediction.predicted
        if not self._problem.classes:
            if sent.prediction.scores:
                raise sent.refusal("scores", "The target has no classes to score. Give only predicted.")
            if predicted in (None, "", "NA") and sent.prediction.risk is not None:
                return [math.nan]
            value = _number(sent, predicted)
            if math.isnan(value):
                raise sent.refusal("predicted", f"predicted cannot be {quoted(predicted)}. Give a finite number.")
            return [value]
        if not self._problem.labels:
            if isinstance(predicted, list):
                raise sent.refusal("predicted", "A row has one class. Give it by itself, and not in a list.")
            return [math.nan if predicted is None or predicted == "" else self._code(sent, "predicted", predicted)]
        if predicted is None:
            return [math.nan] * len(self._problem.classes)
        codes = {self._code(sent, "predicted", label) for label in _labels(predicted)}
        return [1.0 if code in codes else 0.0 for code in range(len(self._problem.classes))]

    def _by_class(self, sent: Sent, scores: dict[str, float | None]) -> list[float]:
        by_class = [math.nan] * len(self._problem.classes)
        for label, value in scores.items():
            code = self._code(sent, "scores", label)
            if not math.isnan(by_class[code]):
                raise sent.refusal("scores", f"{quoted(self._problem.classes[code])} has two scores. Keep one.")
            by_class[code] = math.nan if value is None else value
        return by_class

    def _code(self, sent: Sent, field: str, label: str | float | bool) -> int:
        text = label if isinstance(label, str) else label_of(label)
        if (code := self._code_of(text)) is None:
            raise sent.refusal(field, unknown("label", text, self._problem.classes))
        return code

    def _find_code(self, label: str) -> int | None:
        classes = self._problem.classes
        for meant in (label_among(label, classes), unescaped(label)):
            if meant in classes:
                return classes.index(meant)
        # Python, R and JSON each spell these their own way.
        if label.lower() not in ("true", "false"):
            return None
        alike = [code for code, name in enumerate(classes) if name.lower() == label.lower()]
        return alike[0] if len(alike) == 1 else None


def _labels(predicted: object) -> list[str | float]:
    """One row's predicted labels: from a list, or in a CSV from JSON or from text parted by semicolons."""
    if isinstance(predicted, str) and predicted.startswith("["):
        with suppress(ValueError):
            return list(map(str, json.loads(predicted)))
    return (
        predicted
        if isinstance(predicted, list)
        else [label.strip() for label in str(predicted).split(";") if label.strip()]
    )


def _number(sent: Sent, value: object) -> float:
    """A cell of this prediction as a finite number, or else NaN."""
    if isinstance(value, bool) or not isinstance(value, str | float | int):
        return math.nan
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) and sent.has_decimal_commas else value)
    except (ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan
