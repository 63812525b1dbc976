"""What a table's roles make of it: its origins, and the columns that are no features."""

from dataclasses import dataclass

import numpy as np

from doubleloop.data.options import used_up_by
from doubleloop.services.context import Service
from doubleloop.services.datasets.info import TableInfo
from doubleloop.services.datasets.lookup import find
from doubleloop.services.tries.overlap import of_locked_rows
from doubleloop.spec.base import Notice
from doubleloop.spec.roles import COLUMN_ROLES, Roles
from doubleloop.store.tables import open_table
from doubleloop.tasks.posing import pose


@dataclass(frozen=True)
class Origin:
    """One origin's number of rows, in all and by class."""

    name: str
    rows: int
    classes: dict[str, int]


def uploaded_roles(service: Service, reference: str) -> Roles:
    """The roles that a dataset was uploaded with, and none that were inferred. Raises NotFound if there is none."""
    with service.database.read() as session:
        return Roles(**find(session, reference).roles)


def roles_by_column(info: TableInfo) -> dict[str, str]:
    """The role of each column that has one, in words."""
    targets = [info.target] if isinstance(info.target, str) else info.target or []
    named = {column: role.replace("_", " ") for role in reversed(COLUMN_ROLES) if (column := getattr(info, role))}
    return named | dict.fromkeys(targets, "target")


def left_out(info: TableInfo) -> dict[str, str]:
    """The columns that have no role and are no features, each with the reason."""
    reasons = {column.name: "see the warnings" for column in info.columns if not column.feature}
    reasons |= dict.fromkeys(info.exclude, "as you asked")
    for name in used_up_by(info.read_as) & reasons.keys():
        reasons[name] = "it served to amend the table"
    roles = roles_by_column(info)
    return {name: reason for name, reason in reasons.items() if name not in roles}


def of_lock(service: Service, reference: str) -> list[Notice]:
    """The warning that an open dataset holds rows of a locked cohort."""
    with service.database.read() as session:
        return of_locked_rows(session, find(session, reference))


def first_origins(service: Service, reference: str, most: int) -> list[Origin]:
    """The first origins of the dataset with this id or name. Raises NotFound if there is none."""
    with service.database.read() as session:
        dataset = find(session, reference)
        roles = Roles(**dataset.roles)
        table = open_table(service.database, dataset)
    if not roles.target:
        return []
    problem = pose(table, roles)
    if problem.origins is None:
        return []
    labels = [] if problem.row_classes is None else problem.classes
    origins = []
    for code, name in enumerate(problem.origins.levels[:most]):
        y = problem.y[problem.origins.codes == code]
        origins.append(Origin(name, len(y), {label: int(np.sum(y == index)) for index, label in enumerate(labels)}))
    return origins
