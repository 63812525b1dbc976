"""What a stored dataset's roles make of it: its origins, and the columns that are no features."""

from dataclasses import dataclass

import numpy as np

from doubleloop.data.options import used_up_by
from doubleloop.services.context import Service
from doubleloop.services.datasets.lookup import find
from doubleloop.spec.roles import Roles, role_names
from doubleloop.store.tables import open_table
from doubleloop.tasks.posing import pose


@dataclass(frozen=True)
class Origin:
    """One origin's number of rows, in all and by class."""

    name: str
    rows: int
    classes: dict[str, int]


@dataclass(frozen=True)
class Composition:
    """The first origins, and why each column without a role is left out, if it is."""

    origins: list[Origin]
    left_out: dict[str, str]


def composition(service: Service, reference: str, most_origins: int) -> Composition:
    """Of the dataset with this id or name. Raises NotFound if there is none."""
    with service.database.read() as session:
        dataset = find(session, reference)
        roles = Roles(**dataset.roles)
        table = open_table(service.database, dataset)
        used_up = used_up_by(dataset.description["read_as"])
    left_out = {c.name: "see the warnings" for c in table.columns if not c.feature and c.name not in role_names(roles)}
    left_out |= dict.fromkeys(roles.exclude or (), "as you asked")
    for name in used_up & left_out.keys():
        left_out[name] = "it served to amend the table"
    if not roles.target or (problem := pose(table, roles)).origins is None:
        return Composition([], left_out)
    labels = problem.classes * problem.task.has_one_class_a_row
    origins = []
    for code, name in enumerate(problem.origins.levels[:most_origins]):
        y = problem.y[problem.origins.codes == code]
        origins.append(Origin(name, len(y), {label: int(np.sum(y == index)) for index, label in enumerate(labels)}))
    return Composition(origins, left_out)
