"""Divide a dataset into a part for development, and a locked cohort that can only evaluate a final model."""

from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from doubleloop.arrays import Bools
from doubleloop.data.deriving.criteria import meeting
from doubleloop.data.deriving.history import Step
from doubleloop.data.inspection import Inspection
from doubleloop.data.reading import Reading
from doubleloop.errors import Invalid, listed, quoted, within
from doubleloop.inference.independence import why_dependent
from doubleloop.resampling.plan import plan_outer
from doubleloop.resampling.spec import SplitSpec
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup, storing
from doubleloop.services.datasets.derivation import Derivation
from doubleloop.services.datasets.deriving import hash_of, inspected
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.tries.overlap import of_earlier_use
from doubleloop.spec.base import Name, Notice, Request, Seed
from doubleloop.spec.conditions import WHERE_HELP, Conditions, Where
from doubleloop.spec.roles import outcome_names
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem


class HoldBackRequest(Request):
    """Which rows to lock: those that meet `where`, or a `fraction`."""

    name: Annotated[Name, Field(max_length=188)] = Field(description="The two get -development and -locked after it.")
    where: Where | None = Field(None, description=WHERE_HELP)
    fraction: float | None = Field(
        None, gt=0, lt=1, description="A random share, which is stratified and keeps each origin whole."
    )
    seed: Seed = Field(0, description="For `fraction`.")

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if (self.where is None) == (self.fraction is None):
            raise ValueError("Say which rows to hold back: give either where or fraction.")
        return self


class HeldBack(BaseModel):
    """The two parts of a dataset."""

    development: DatasetInfo
    locked: DatasetInfo
    warnings: list[Notice] = Field(description="Those of the locked part, such as that its rows were used before.")


def hold_back(service: Service, reference: str, request: HoldBackRequest, owner: str | None) -> tuple[HeldBack, bool]:
    """Store both parts. Gives them and whether they are new, which they are not for the same request again."""
    with service.database.read() as session:
        parent = lookup.find(session, reference)
    request_hash = hash_of(request, parent)
    names = [f"{request.name}-development", f"{request.name}-locked"]
    stored = [storing.stored_before(service, name, parent.project, request_hash) for name in names]
    if stored[0] and stored[1]:
        return _held_back(stored[0], stored[1]), False

    def store(name: str, part: Derivation, inspection: Inspection, *, locked: bool) -> DatasetInfo:
        new = replace(part.as_dataset(name, owner, request, request_hash), locked=locked)
        return storing.store(service, new, inspection)[0]

    with service.readers:
        development, cohort = _divided(service, Derivation.of(service, parent), request)
        with development.written() as open_table, cohort.written() as locked_table:
            # The development part may be refused, and then nothing is stored.
            inspection = inspected(development, open_table)
            locked = store(names[1], cohort, _without_values(cohort, locked_table), locked=True)
            return _held_back(store(names[0], development, inspection, locked=False), locked), True


def _held_back(development: DatasetInfo, locked: DatasetInfo) -> HeldBack:
    return HeldBack(development=development, locked=locked, warnings=locked.warnings)


def _divided(service: Service, whole: Derivation, request: HoldBackRequest) -> tuple[Derivation, Derivation]:
    """The derivations of the development part and of the locked one."""
    table = whole.parts[0].table
    if not whole.roles.target:
        raise Invalid.at((), "The dataset has no target, so there is no outcome to lock. Derive one that has it first.")
    problem = pose(table, whole.roles)
    rule: dict[str, Any]
    if request.where:
        is_locked, notices = _meeting(whole, request.where)
        rule = {"where": request.where}
    else:
        is_locked = _random_share(problem, table.rows, request)
        notices = []
        rule = {"fraction": request.fraction, "seed": request.seed}
    count = int(is_locked.sum())
    if count in (0, table.rows):
        cause = f"{'Every' if count else 'No'} row meets these conditions, and both parts need some."
        raise Invalid.at("where", " ".join([cause, *(notice.message for notice in notices), "Change them."]))
    development = whole.keeping(~is_locked, Step(kind="held_back", removed=count, **rule))
    cohort = whole.keeping(is_locked, Step(kind="not_held_back", removed=table.rows - count, **rule))
    with service.database.read() as session:
        notices += of_earlier_use(session, whole.parent.project, cohort.holdings)
    # The parent's own warnings quote values.
    return development, replace(cohort, notices=notices + _of_divided_subjects(problem, is_locked))


def _meeting(whole: Derivation, where: Conditions) -> tuple[Bools, list[Notice]]:
    is_locked = np.ones(whole.rows, bool)
    notices = []
    for column, condition in where.items():
        with within("where", column):
            if column in outcome_names(whole.roles):
                raise Invalid.at((), f"{quoted(column)} is the outcome, which must not choose the rows. Use another.")
            meets, _, of_column = meeting(whole.parts[0].table, whole.roles, column, condition)
        is_locked &= meets
        notices += of_column
    return is_locked, notices


def _random_share(problem: Problem, rows: int, request: HoldBackRequest) -> Bools:
    try:
        plan = plan_outer(problem, SplitSpec(kind="holdout", repeats=1, test_fraction=request.fraction), request.seed)
    except Invalid as error:
        raise Invalid.at("fraction", str(error)) from None
    _, test = plan.splits[0]
    is_locked = np.zeros(rows, bool)
    is_locked[problem.rows[test]] = True
    return is_locked


def _of_divided_subjects(problem: Problem, is_locked: Bools) -> list[Notice]:
    """A clinic's later patients are a fair test. A patient's later visits are not."""
    if problem.origins is None or not why_dependent(problem):
        return []
    sides = is_locked[problem.rows]
    divided = set(problem.origin_names(np.flatnonzero(sides))) & set(problem.origin_names(np.flatnonzero(~sides)))
    if not divided:
        return []
    message = (
        f"Some origins have rows in both parts, {len(divided):,} in all: {listed(sorted(divided), 5)}. The cohort will "
        "not show how a model does on new ones. Hold back whole origins, or a fraction."
    )
    return [Notice(code="origins_divided", message=message)]


def _without_values(cohort: Derivation, reading: Reading) -> Inspection:
    """A description that is the same whatever the cohort's rows hold."""
    of_parent = cohort.parent.description
    findings = {"task": of_parent["task"], "positive": of_parent["positive"], "classes": None, "origins": None}
    return Inspection(reading, findings | {"preview": {"columns": [], "rows": []}, "profile": []}, [])
