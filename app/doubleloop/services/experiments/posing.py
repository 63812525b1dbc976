"""Pose one of a new experiment's datasets, with the roles that the experiment gives its columns."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from doubleloop.data.table import Table
from doubleloop.data.warnings import CHECKS, warnings_about, with_whole_remedy
from doubleloop.errors import Invalid, NotFound
from doubleloop.experiment.spec import DatasetEntry, ExperimentSpec
from doubleloop.methods.suitability import check_trainable
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup
from doubleloop.services.datasets.roles import check_entry, of_former_target, overridden
from doubleloop.services.tries.overlap import of_locked_rows
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import Roles
from doubleloop.store.models import Dataset
from doubleloop.store.tables import open_table
from doubleloop.tasks.aggregation import aggregated
from doubleloop.tasks.blocks import columns_of_blocks, with_blocks
from doubleloop.tasks.posing import pose
from doubleloop.tasks.problem import Problem
from doubleloop.tasks.scoring import why_unsuitable


@dataclass(frozen=True)
class PosedEntry:
    """A dataset as a new experiment will use it, before its splits are made."""

    spec: DatasetEntry
    dataset: Dataset
    table: Table
    problem: Problem
    # How the table was read and what its columns are for, as the fields of an upload.
    upload_fields: dict[str, Any]
    notices: list[Notice]


def _first_dataset(session: Session, experiment: ExperimentSpec) -> Dataset | None:
    """The dataset that decides the experiment's project. If it is unknown, its own entry says so."""
    try:
        return lookup.find(session, experiment.datasets[0].dataset, locked_too=True)
    except NotFound:
        return None


def pose_entry(service: Service, asked: DatasetEntry, experiment: ExperimentSpec) -> PosedEntry:
    """The entry's table and problem, with the warnings about them. Raises Invalid."""
    with service.database.read() as session:
        dataset = lookup.find_in_request(session, asked.dataset, beside=_first_dataset(session, experiment))
        of_lock = of_locked_rows(session, dataset)
    table = open_table(service.database, dataset)
    uploaded = Roles(**dataset.roles)
    roles = overridden(uploaded, asked)
    loops = (asked.outer or experiment.outer, asked.inner or experiment.inner)
    split_by = [loop.column for loop in loops if loop and loop.column and loop.column in table.by_name]
    roles.exclude = list(dict.fromkeys([*(roles.exclude or ()), *split_by]))
    if asked.blocks:
        blocks = columns_of_blocks(table, roles, asked.blocks)
        roles.exclude = [column for name in roles.exclude for column in blocks.get(name, (name,))]
    spec = DatasetEntry(
        dataset=dataset.id,
        name=asked.name or dataset.name,
        blocks=asked.blocks,
        aggregate=asked.aggregate,
        **roles.model_dump(),
    )
    problem = with_blocks(pose(table, spec), table, spec, spec.blocks)
    if roles.entry != uploaded.entry:
        check_entry(table, spec, problem)
    check_trainable(problem, table.lines)
    problem = aggregated(problem, spec.aggregate)
    if reason := asked.answer_metric and why_unsuitable(asked.answer_metric, problem):
        raise Invalid.at("answer_metric", reason)
    spec.answer_metric = asked.answer_metric
    spec.task = problem.task.name
    spec.positive = problem.positive_label or spec.positive

    description = dataset.description
    upload_fields = description["read_as"] | roles.model_dump()
    notices = [Notice(**warning) for warning in description["warnings"]]
    has_other_roles = roles != overridden(uploaded, DatasetEntry(dataset=dataset.id))
    if has_other_roles or description.get("checks") != CHECKS:
        # The warnings of reading come first, and stand whatever the roles.
        of_roles = problem.notices + warnings_about(table, spec, problem, description["read_as"])
        notices[description["warnings_of_reading"] :] = [with_whole_remedy(each, upload_fields) for each in of_roles]
    notices += of_former_target(uploaded, {column.name for column in problem.features})
    notices += of_lock
    return PosedEntry(spec, dataset, table, problem, upload_fields, notices)
