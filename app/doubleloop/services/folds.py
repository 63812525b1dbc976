"""The service's folds, for people who train elsewhere."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from doubleloop.data.table import Coded
from doubleloop.errors import Invalid
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.spec.base import FoldCount, Label, Notice, Position, Repeats, Request, Seed
from doubleloop.spec.labels import ordered
from doubleloop.tasks import CLASSIFICATION, MULTILABEL
from doubleloop.tasks.classification import MAX_CLASSES
from doubleloop.tasks.problem import Problem

_MOST_ROW_NUMBERS = 10_000_000


class FoldsRequest(Request):
    """The rows to divide into stratified folds."""

    labels: list[Label | list[Label]] = Field(min_length=2, description="For each row, its class or its labels.")
    origins: list[Label] | None = None
    folds: FoldCount | None = None
    repeats: Repeats = 1
    only: Annotated[list[Position], Field(min_length=1)] | None = None
    seed: Seed = 0


class FoldItem(BaseModel):
    """The row numbers on each side of one split."""

    split: int
    train: list[int]
    test: list[int]


class Folds(BaseModel):
    """The splits that were asked for, with any warnings."""

    items: list[FoldItem]
    warnings: list[Notice]


def make_folds(request: FoldsRequest) -> Folds:
    """The outer k-fold splits that an experiment would make of these rows."""
    problem = _problem(request)
    splits = len(request.only) if request.only else (request.folds or 10) * request.repeats
    if splits * len(problem.y) > _MOST_ROW_NUMBERS:
        raise Invalid.at("repeats", f"The answer would hold over {_MOST_ROW_NUMBERS:,} rows. Ask for some with only.")
    spec = SplitSpec(kind="kfold", folds=request.folds, repeats=request.repeats, only=request.only)
    plan = plan_outer(problem, spec, request.seed)
    items = []
    for facts in plan.chosen:
        train, test = plan.splits[facts.split]
        items.append(FoldItem(split=facts.split, train=train.tolist(), test=test.tolist()))
    return Folds(items=items, warnings=plan.notices)


def _coded(labels: list[str]) -> Coded:
    return Coded(np.arange(len(labels)), labels).relabel(str)


def _problem(request: FoldsRequest) -> Problem:
    rows = np.arange(len(request.labels))
    if request.origins is not None and len(request.origins) != len(rows):
        raise Invalid.at("origins", f"There are {len(rows)} labels and {len(request.origins)} origins. Give one a row.")
    origins = None if request.origins is None else _coded(request.origins)
    listed = [[label] if isinstance(label, str) else label for label in request.labels]
    classes = ordered(label for labels in listed for label in labels)
    if len(classes) > MAX_CLASSES or len(classes) * len(rows) > 10 * _MOST_ROW_NUMBERS:
        raise Invalid.at("labels", f"{len(classes):,} distinct labels are too many to stratify on. Group them first.")
    if all(isinstance(label, str) for label in request.labels):
        if len(classes) < 2:
            raise Invalid.at("labels", "Every row has the same label. Give the rows' classes.")
        return Problem(CLASSIFICATION, _coded([labels[0] for labels in listed]).codes, classes, rows, origins=origins)
    y = np.zeros((len(rows), len(classes)), np.intp)
    code = {label: index for index, label in enumerate(classes)}
    for row, labels in enumerate(listed):
        y[row, [code[label] for label in labels]] = 1
    return Problem(MULTILABEL, y, classes, rows, origins=origins)
