"""The experiment as a user writes it. A field that is None has a default that is settled at submission."""

import base64
import json
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from doubleloop.spec.base import ColumnName, Name, Params, Request, Seed, SpelledLabel, Task

SplitKind = Literal["holdout", "kfold", "leave_one_origin_out", "leave_one_out", "predefined"]
Position = Annotated[int, Field(ge=0, lt=2**31)]
Repeats = Annotated[int, Field(ge=1, le=10_000)]
FoldCount = Annotated[int, Field(ge=2, le=100_000)]
Separator = Annotated[str, Field(min_length=1, max_length=10)]
PartCount = Annotated[int, Field(ge=1, le=100)]
MetricNames = Annotated[list[Name], Field(min_length=1, max_length=40)]


def _name_stands_for(field: str, model: Any) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {field: value} if isinstance(value, str) else value, json_schema_input_type=str | model
    )


class GivenSplit(Request):
    train: list[Position] = Field(min_length=1)
    test: list[Position] = Field(min_length=1)


class SplitSpec(Request):
    """How one loop divides its rows."""

    kind: SplitKind | None = None
    folds: FoldCount | None = None
    repeats: Repeats | None = None
    test_fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    stratify: bool | None = None
    column: ColumnName | None = None
    test: Annotated[list[SpelledLabel], Field(min_length=1)] | None = None
    splits: Annotated[list[GivenSplit], Field(min_length=1, max_length=10_000)] | None = None
    only: Annotated[list[Position], Field(min_length=1)] | None = None


class Roles(Request):
    """What the columns of a table are for."""

    target: ColumnName | Annotated[list[ColumnName], Field(min_length=1)] | None = None
    origin: ColumnName | None = None
    origin_separator: Separator | None = Field(
        None, description="The origin is the column's text up to the last occurrence of this."
    )
    origin_parts: PartCount | None = Field(None, description="With a separator: the origin is the first so many parts.")
    target_separator: Separator | None = Field(None, description="As for the origin: `tumour.12` is class `tumour`.")
    target_parts: PartCount | None = None
    exclude: list[ColumnName] | None = None
    positive: SpelledLabel | None = None
    task: Task | None = None


class DatasetEntry(Roles):
    dataset: Name = Field(description="The id or the name of an uploaded dataset.")
    name: Name | None = None
    outer: SplitSpec | None = None
    inner: SplitSpec | None = None
    metrics: MetricNames | None = None


class StepSpec(Request):
    step: Name
    params: Params = {}


class Search(Request):
    """Seeded random search."""

    ranges: Params = Field(min_length=1, description="For each parameter, a list of values or {low, high, log}.")
    candidates: int = Field(20, ge=1, le=100_000)


class Range(Request):
    low: int | float
    high: int | float
    log: bool = False


class Calibration(Request):
    method: Literal["sigmoid", "isotonic"] = "sigmoid"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None
    probabilities_only: bool = Field(
        False, description="Whether the classes and the ranking stay those of the method without calibration."
    )


class Threshold(Request):
    metric: Name = "balanced_accuracy"
    folds: Annotated[int, Field(ge=2, le=100)] | None = None


class Method(Request):
    name: Name | None = Field(None, description="Default: the estimator's name.")
    estimator: Name
    params: Params = {}
    preprocess: (
        Annotated[list[Annotated[StepSpec, _name_stands_for("step", StepSpec)]], Field(max_length=20)] | None
    ) = None
    grid: Any = Field(None, description='An object of lists of values, a list of such objects, or "default".')
    search: Search | None = None
    select: Literal["best", "one_standard_error"] = "best"
    calibration: Annotated[Calibration, _name_stands_for("method", Calibration)] | None = None
    threshold: Annotated[Threshold, _name_stands_for("metric", Threshold)] | None = None
    scale_target: bool = Field(False, description="Regression: fit to the standardised target.")


def _storable(metadata: Params) -> Params:
    try:
        size = len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode())
    except ValueError:
        raise ValueError("metadata cannot hold NaN, infinities or lone surrogates. Remove them.") from None
    if size > 16_384:
        raise ValueError("metadata may take 16,384 bytes as JSON. Keep a reference here, and the rest elsewhere.")
    return metadata


def _webhook_secret(secret: str) -> str:
    with suppress(ValueError):
        if 24 <= len(base64.b64decode(secret.removeprefix("whsec_"), validate=True)) <= 64:
            return secret
    raise ValueError("The secret is whsec_ and then 24 to 64 random bytes in base64. Try `openssl rand -base64 32`.")


class Webhook(Request):
    url: ColumnName
    secret: Annotated[str, AfterValidator(_webhook_secret)]


class ExperimentSpec(Request):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "svm-vs-forest",
                    "datasets": ["wine"],
                    "methods": [
                        {"name": "rf", "estimator": "random_forest"},
                        {"name": "svm", "estimator": "svm", "grid": {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}},
                    ],
                }
            ]
        }
    )

    name: Name = "experiment"
    datasets: list[Annotated[DatasetEntry, _name_stands_for("dataset", DatasetEntry)]] = Field(
        min_length=1, max_length=200
    )
    methods: Annotated[list[Method], Field(min_length=1, max_length=100)] | None = None
    outer: SplitSpec | None = None
    inner: SplitSpec | None = None
    metrics: MetricNames | None = None
    seed: Seed = 0
    reuse: bool = True
    shortcuts: bool = True
    tags: list[Name] = Field([], max_length=50)
    metadata: Annotated[Params, AfterValidator(_storable)] = {}
    webhook: Webhook | None = Field(
        None, description="Told when the experiment ends. It is left out of the stored spec."
    )
