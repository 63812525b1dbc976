"""The experiment as a user writes it. A field that is None has a default that is resolved at submission."""

import base64
import json
from contextlib import suppress
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, TypeAdapter

from doubleloop.experiment.write_up import WriteUp
from doubleloop.learners.spec import Columns, WrittenThreshold, optional
from doubleloop.methods.spec import Method
from doubleloop.resampling.spec import SplitSpec
from doubleloop.spec.base import (
    ColumnName,
    Name,
    Params,
    Request,
    Seed,
    name_stands_for,
)
from doubleloop.spec.roles import Roles
from doubleloop.tasks.problem import Aggregate

Preset = Literal["auto", "standard"]
MetricNames = Annotated[list[Name], Field(min_length=1, max_length=40)]
_Methods = Annotated[list[Method], Field(min_length=1, max_length=100)]
_METHODS: TypeAdapter[list[Method]] = TypeAdapter(_Methods)


class DatasetEntry(Roles):
    """One dataset of an experiment: the roles of its columns, and any splits and metrics of its own."""

    dataset: Name = Field(description="The id or the name of an uploaded dataset.")
    name: Name | None = None
    blocks: Annotated[dict[Name, Columns], Field(max_length=100)] | None = optional(
        "Named sets of columns, which may be patterns such as X*. A name may stand wherever columns are listed."
    )
    aggregate: Aggregate | None = Field(
        None, description="Give each origin one prediction, made from its rows', before it is scored in either loop."
    )
    outer: SplitSpec | None = None
    inner: SplitSpec | None = None
    metrics: MetricNames | None = None
    answer_metric: Name | None = Field(
        None, description="The metric that the answer speaks of. Default: the first, on which the methods are tuned."
    )


def _list_or_preset(value: object) -> object:
    """A list is checked by itself, as a union would report each fault once for every member, under its name."""
    if isinstance(value, str) and value not in get_args(Preset):
        raise ValueError(
            'The presets are "auto" and "standard". Otherwise give a list, such as [{"estimator": "svm"}].'
        )
    return value if value is None or isinstance(value, str) else _METHODS.validate_python(value)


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
    """The URL to notify about an experiment, and the secret that signs each message."""

    url: ColumnName
    secret: Annotated[str, AfterValidator(_webhook_secret)]


class ExperimentSpec(WriteUp):
    """An experiment as submitted: which methods to evaluate on which datasets, and how."""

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
    datasets: list[Annotated[DatasetEntry, name_stands_for("dataset", DatasetEntry)]] = Field(
        min_length=1, max_length=200
    )
    methods: Annotated[_Methods | Preset | None, BeforeValidator(_list_or_preset)] = Field(
        None,
        description='"auto": what suits the tables, with best_of and ensemble. It also chooses the splits and metrics '
        'that are left out. "standard": a dummy, a penalised linear model, an SVM, a forest and a booster.',
    )
    budget_seconds: Annotated[float, Field(gt=0, le=1e9)] | None = Field(
        None, description='With "auto": how long you will wait. The stored spec holds what was chosen for it instead.'
    )
    threshold: WrittenThreshold | None = Field(
        None, description="For every method that can take one and has none. The stored spec holds it in each of those."
    )
    keep: Columns | None = optional(
        "For every method that has none. It also adds a method on these columns alone, to measure the gain over them. "
        "The stored spec holds it in each method."
    )
    outer: SplitSpec | None = None
    inner: SplitSpec | None = None
    metrics: MetricNames | None = None
    seed: Seed = 0
    reuse: bool = True
    shortcuts: bool = True
    tags: list[Name] = Field([], max_length=50)
    metadata: Annotated[Params, AfterValidator(_storable)] = {}
    webhook: Webhook | None = Field(
        None, description="Told when it, an analysis or a final model ends. It is left out of the stored spec."
    )
