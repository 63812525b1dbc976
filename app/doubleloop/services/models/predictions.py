"""Predict new rows with a final model, a few at a time, so that any number of them take little memory."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from doubleloop.data.lines import Lines
from doubleloop.data.sample_ids import sample_ids
from doubleloop.data.table import Coded
from doubleloop.data.values.new_rows import RowReader, Value
from doubleloop.data.values.notation import MISSING_CODES
from doubleloop.errors import Invalid
from doubleloop.inference.shifts import Evidence
from doubleloop.prediction import features, fitted
from doubleloop.prediction.answers import Answers, ScoreKind, ask
from doubleloop.prediction.contributions import Contributions
from doubleloop.prediction.explaining import Explainer
from doubleloop.prediction.odd_rows import OddRows
from doubleloop.prediction.risk_times import RiskTimes
from doubleloop.prediction.scores import Scale
from doubleloop.prediction.shifts import of_new_rows, row_worth
from doubleloop.prediction.training import Training, sample_of_columns
from doubleloop.services.context import Service
from doubleloop.services.datasets import uploads
from doubleloop.services.datasets.uploads import Upload
from doubleloop.services.models import lookup
from doubleloop.services.models.explanations import explainer_of
from doubleloop.services.models.fitted import training_of, updates_of
from doubleloop.services.models.warnings import of_aggregation
from doubleloop.spec.base import Notice, Request

_VALUES_A_CHUNK = 1_000_000
# Reading costs something for each column of each chunk, so even a very wide table has chunks of some length.
_FEWEST_ROWS_A_CHUNK = 500
_MOST_ROWS_A_CHUNK = 10_000
_CONTRIBUTIONS_A_PIECE = 10_000

# Reads the features of some of the new rows.
_Read = Callable[[RowReader, range], pd.DataFrame]


class NewRows(Request):
    """The rows to predict, each a mapping from column name to value."""

    rows: list[dict[str, Value]] = Field(min_length=1, max_length=100_000)


class PredictionOptions(Request):
    """The options of a request for predictions."""

    # They arrive as the text of a query.
    model_config = Request.model_config | {"strict": False}

    explain: bool = Field(False, description="Whether each item says what each column contributes to its score.")
    horizon: float | None = Field(None, gt=0, description="Survival: the time of `risk`. Default: the dataset's.")
    curve: bool = Field(False, description="Survival: whether each item has its risk at many times.")


class RiskByTime(BaseModel):
    """The chance of the event by one time."""

    time: float
    risk: float


class Prediction(BaseModel):
    """A final model's prediction for one row, with the score of each class or label where it has them."""

    predicted: str | float | list[str]
    scores: dict[str, float] | None = None
    score_kind: ScoreKind | None = Field(
        None,
        description="What `scores` are. `risk_score` is said of `predicted`: it only ranks the rows, and is no chance.",
    )
    risk: float | None = Field(None, description="Survival, with a horizon: the chance of the event by then.")
    curve: list[RiskByTime] | None = Field(None, description="With `curve`: that chance over the whole follow-up.")
    score: float | None = Field(None, description="With `explain`: `baseline` plus all the `contributions`.")
    score_scale: Scale | None = Field(None, description="With `explain`: what `score` is.")
    score_class: str | None = Field(None, description="With `explain`: the class that `score` speaks for.")
    baseline: float | None = Field(None, description="With `explain`: the mean score of training rows.")
    contributions: dict[str, float] | None = Field(None, description="With `explain`: what each column adds.")


class Predictions(BaseModel):
    """A prediction for each row sent, in order, and warnings about those rows."""

    items: list[Prediction]
    warnings: list[Notice]


class FilePredictions(Predictions):
    """A prediction for each row of a file, with its line and its identifier."""

    sample_ids: list[str] | None
    lines: list[int | None] = Field(description="Where each item's row stands in the file, as a spreadsheet counts.")


@dataclass(frozen=True)
class Predicting:
    """New rows that have been checked, and whose predictions are made as they are read."""

    rows: int
    warnings: list[Notice]
    # The items of `Predictions`, a few at a time.
    pieces: Iterator[list[dict[str, Any]]]
    # Of a file.
    lines: Lines | None = None
    sample_ids: Coded | None = None

    def ids_of(self, rows: range) -> list[str]:
        """The identifiers of some rows, if the file has any."""
        ids = self.sample_ids
        return [ids.levels[code] for code in ids.codes[rows.start : rows.stop].tolist()] if ids else []

    def lines_of(self, rows: range) -> list[int | None]:
        """The lines of some rows, with None where those are unknown."""
        return (self.lines or Lines()).numbers(np.arange(rows.start, rows.stop))

    def table(self) -> Iterator[list[object]]:
        """A header, and a row for each prediction, with no JSON in its cells."""
        first = next(self.pieces)
        scores = [f"scores.{label}" for label in first[0]["scores"] or ()]
        columns = first[0].get("contributions", ())
        of_score = ["score", "score_scale", "score_class", "baseline"] if columns else []
        explaining = [*of_score, *(f"contributions.{name}" for name in columns)]
        risk = ["risk"] if "risk" in first[0] else []
        yield [
            "row",
            *(["sample_id"] if self.sample_ids else []),
            "predicted",
            *scores,
            "score_kind",
            "line",
            *risk,
            *explaining,
        ]
        rows = range(0)
        for piece in chain([first], self.pieces):
            rows = range(rows.stop, rows.stop + len(piece))
            ids = self.ids_of(rows)
            for index, (item, line) in enumerate(zip(piece, self.lines_of(rows), strict=True)):
                said = ";".join(item["predicted"]) if isinstance(item["predicted"], list) else item["predicted"]
                by_label = (item["scores"] or {}).values()
                explained = [*(item[name] for name in (*risk, *of_score)), *item.get("contributions", {}).values()]
                yield [rows[index], *ids[index : index + 1], said, *by_label, item["score_kind"], line, *explained]


@dataclass(frozen=True)
class _Model:
    """A fitted model with all that checking new rows takes, which is kept from one request to the next."""

    estimator: Any
    training: Training
    trained_values: pd.DataFrame
    warnings: list[Notice]
    explainer: Explainer
    # For a time to an event: the end of the follow-up that its risks rest on.
    last_time: float | None

    def risk_times(self, options: PredictionOptions, rows: int) -> RiskTimes | None:
        return RiskTimes.asked(self.training.problem, self.last_time, options.horizon, rows, has_curve=options.curve)


@contextmanager
def of_rows(service: Service, id: str, request: NewRows, options: PredictionOptions) -> Iterator[Predicting]:
    """The final model's predictions for new rows."""
    model = _model(service, id, "rows")
    features.check_records(model.training, request.rows)
    if options.explain:
        _check_explainable(model, len(request.rows), "rows")
    read = partial(features.of_records, model.training, request.rows)
    predicting = _predicting(model, read, len(request.rows), "rows", options)
    yield _explained(predicting, model, read, "rows") if options.explain else predicting


@contextmanager
def of_file(service: Service, id: str, upload: Upload, options: PredictionOptions) -> Iterator[Predicting]:
    """The final model's predictions for every row of a file, which is read as its own was, and is not stored."""
    model = _model(service, id, "file")
    read_as = model.training.read_as
    real_values = [code for code in MISSING_CODES if code not in read_as["missing_codes"]]
    inherited = {"censored": read_as.get("censored"), "not_missing": real_values or None}
    unsaid = {name: value for name, value in inherited.items() if getattr(upload.options, name) is None}
    # Without identifiers, only its place ties an answer to its row, so no row may drop out.
    upload = replace(
        upload, options=upload.options.model_copy(update=unsaid), keeps_empty_rows=not upload.roles.sample_id
    )
    with uploads.opened(service, upload) as (table, reading):
        if options.explain:
            _check_explainable(model, table.rows, "file")
        # Here, so that a refusal of these points at them and not at the file.
        model.risk_times(options, table.rows)
        try:
            features.check_table(model.training, table)
            read = partial(features.of_table, model.training, table)
            predicting = _predicting(model, read, table.rows, "file", options, reading.read_as["decimal"], table.lines)
        except Invalid as error:
            raise Invalid.at("file", str(error)) from None
        if options.explain:
            predicting = _explained(predicting, model, read, "file", reading.read_as["decimal"])
        of_reading = [notice for notice in reading.notices if notice.code != "columns_left_out"]
        ids = sample_ids(table, upload.roles.sample_id) if upload.roles.sample_id else None
        yield replace(predicting, warnings=of_reading + predicting.warnings, sample_ids=ids)


def _model(service: Service, id: str, field: str) -> _Model:
    with service.database.read() as session:
        job, cell = lookup.find(session, id)

    def load() -> _Model:
        with fitted.refusing_failures(field):
            estimator = fitted.load(lookup.skops_file(service, id))
        entry = lookup.entry_of(service, job, cell)
        warnings = fitted.of_version(job.versions) + of_aggregation(entry)
        explainer = explainer_of(service, job, cell, estimator)
        trained_values = sample_of_columns(entry.table, entry.problem)
        last_time = None if entry.problem.times is None else float(entry.problem.times.max())
        if updates := updates_of(job):
            last_time = updates[-1].last_time
        return _Model(estimator, training_of(entry), trained_values, warnings, explainer, last_time)

    return service.final_models.get(id, load)


def _predicting(
    model: _Model,
    read: _Read,
    rows: int,
    field: str,
    options: PredictionOptions,
    decimal: str | None = None,
    lines: Lines | None = None,
) -> Predicting:
    """Reads every row once, so that a bad one is refused before any answer has gone out."""
    problem = model.training.problem
    times = model.risk_times(options, rows)
    step = _VALUES_A_CHUNK // (len(problem.features) + len(problem.classes))
    step = min(max(step, _FEWEST_ROWS_A_CHUNK), _MOST_ROWS_A_CHUNK)
    chunks = [range(start, min(start + step, rows)) for start in range(0, rows, step)]
    reader = features.reader_for(model.training, decimal)

    def answers_for(frame: pd.DataFrame) -> Answers:
        with fitted.refusing_failures(field), fitted.one_thread():
            return ask(model.estimator, frame, problem, times)

    odd_rows = OddRows(model.trained_values)
    samples = []
    of_each_stratum = []
    for chunk in chunks:
        frame = read(reader, chunk)
        odd_rows.look_at(frame)
        if problem.stratum:
            of_each_stratum.append(frame.drop_duplicates(problem.stratum))
        # Together the samples are about one chunk.
        samples.append(frame.iloc[:: len(chunks)].copy())
        has_infinity = np.isinf(frame.select_dtypes("number").to_numpy()).any(axis=1)
        if has_infinity.any():
            answers_for(frame[has_infinity])  # Most models refuse those.
    sample = pd.concat(samples)
    warnings = reader.notices + _of_shifts(model, sample, odd_rows, lines or Lines()) + model.warnings
    if times:
        with fitted.refusing_failures(field), fitted.one_thread():
            warnings += times.notices(model.estimator, pd.concat([sample[:1], *of_each_stratum]))

    def pieces(chunks: Sequence[range]) -> Iterator[list[dict[str, Any]]]:
        for chunk in chunks:
            frame = sample if len(chunks) == 1 else read(features.reader_for(model.training, decimal), chunk)
            yield from answers_for(frame).pieces()

    return Predicting(rows, warnings, pieces(chunks), lines)


def _check_explainable(model: _Model, rows: int, field: str) -> None:
    with fitted.refusing_failures(field):
        model.explainer.check(rows)


def _explained(
    predicting: Predicting, model: _Model, read: _Read, field: str, decimal: str | None = None
) -> Predicting:
    """The same predictions with their contributions. Those are all made now, so that a refusal has its status."""
    with fitted.refusing_failures(field):
        x = read(features.reader_for(model.training, decimal), range(predicting.rows))
        contributions = model.explainer.explain(x)
    return replace(predicting, pieces=_with_contributions(predicting.pieces, contributions))


def _with_contributions(
    pieces: Iterator[list[dict[str, Any]]], contributions: Contributions
) -> Iterator[list[dict[str, Any]]]:
    items = (item | contributions.fields(row) for row, item in enumerate(chain.from_iterable(pieces)))
    while piece := list(islice(items, max(_CONTRIBUTIONS_A_PIECE // len(contributions.columns), 1))):
        yield piece


def _of_shifts(model: _Model, sample: pd.DataFrame, odd_rows: OddRows, lines: Lines) -> list[Notice]:
    # New rows name no origins, so they are taken to depend on each other as the training rows do.
    worth = model.training.problem.remembered(row_worth)
    evidence = Evidence(len(sample.columns), worth, worth)
    notices = of_new_rows(model.trained_values, sample, evidence, odd_rows, lines)
    # The reader has named every unseen category already.
    return [notice for notice in notices if notice.code != "unseen_categories"]
