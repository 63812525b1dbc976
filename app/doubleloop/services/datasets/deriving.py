"""Derive a dataset from a stored one: by a join, by criteria of eligibility, or with other roles."""

from dataclasses import replace

from pydantic import Field

from doubleloop.data.deriving.criteria import meeting
from doubleloop.data.deriving.history import Step
from doubleloop.data.inspection import Inspection, inspect_table
from doubleloop.data.reading import Reading
from doubleloop.errors import Invalid, quoted, within
from doubleloop.rendering.typeset import counted
from doubleloop.services.context import Service
from doubleloop.services.datasets import lookup, storing
from doubleloop.services.datasets.derivation import Derivation, Part
from doubleloop.services.datasets.info import DatasetInfo
from doubleloop.services.datasets.joining import Join, joined
from doubleloop.services.datasets.roles import check_entry, of_former_target, overridden
from doubleloop.services.queue.accepting import digest
from doubleloop.spec.base import Name, Request
from doubleloop.spec.conditions import WHERE_HELP, Condition, Where
from doubleloop.spec.roles import Roles, role_names
from doubleloop.store.models import Dataset
from doubleloop.tasks import REGRESSION
from doubleloop.tasks.posing import pose


class DeriveRequest(Roles):
    """A new dataset's name, and how to make it: first any join, then any criteria, then any change of roles."""

    name: Name
    join: Join | None = None
    where: Where | None = Field(None, description=WHERE_HELP)


def derive(service: Service, reference: str, request: DeriveRequest, owner: str | None) -> tuple[DatasetInfo, bool]:
    """Store the derived dataset. Gives it and whether it is new, which it is not for the same request again."""
    with service.database.read() as session:
        parent = lookup.find(session, reference)
        with within("join"):
            other = lookup.find_in_request(session, request.join.dataset, parent) if request.join else None
    request_hash = hash_of(request, parent, other)
    if same := storing.stored_before(service, request.name, parent.project, request_hash):
        return same, False
    with service.readers:
        derivation = _derivation(service, parent, other, request)
        with derivation.written() as reading:
            new = derivation.as_dataset(request.name, owner, request, request_hash)
            return storing.store(service, new, inspected(derivation, reading))


def hash_of(request: Request, *datasets: Dataset | None) -> str:
    """A hash that is equal for the same request of the same datasets."""
    made_from = [(each.upload_hash, each.content_hash) for each in datasets if each]
    return digest([request.model_dump_json(exclude_unset=True), made_from])


def _derivation(service: Service, parent: Dataset, other: Dataset | None, request: DeriveRequest) -> Derivation:
    derivation = Derivation.of(service, parent)
    if other and request.join:
        with within("join"):
            derivation = joined(derivation.parts[0], Part.whole(service, other), request.join)
        width = sum(len(part.table.columns) for part in derivation.parts) - 1
        storing.limits_of(service.settings).check_shape(derivation.rows, width)
    derivation = replace(derivation, roles=_roles(derivation, request))
    for column, condition in (request.where or {}).items():
        with within("where", column):
            derivation = _eligible(derivation, column, condition)
    return derivation


def _roles(derivation: Derivation, request: DeriveRequest) -> Roles:
    """The request's `exclude` takes the place of the parent's, but brings back nothing that a join has left out."""
    roles = overridden(derivation.roles, request)
    of_parent = derivation.parts[0].roles.exclude or ()
    of_join = [name for name in derivation.roles.exclude or () if name not in (*of_parent, *role_names(roles))]
    roles.exclude = list(dict.fromkeys([*(roles.exclude or ()), *of_join])) or None
    return roles


def _eligible(derivation: Derivation, column: str, condition: Condition) -> Derivation:
    part = derivation.part_with(column)
    meets, is_missing, notices = meeting(part.table, derivation.roles, column, condition)
    is_kept = meets[part.rows]
    if not is_kept.any():
        cause = f"None of the {counted(derivation.rows, 'row')} has {condition.in_words(quoted(column))}."
        raise Invalid.at((), " ".join([cause, *(notice.message for notice in notices), "Change the condition."]))
    step = Step(
        kind="ineligible",
        removed=int((~is_kept).sum()),
        where={column: condition},
        removed_as_missing=int(is_missing[part.rows][~is_kept].sum()),
    )
    return derivation.keeping(is_kept, step, notices)


def inspected(derivation: Derivation, reading: Reading) -> Inspection:
    """What the derivation's roles make of its table. Raises Invalid."""
    roles = derivation.roles
    parent = derivation.parent
    # Among fewer rows, a measured target may have so few values that it would be taken for classes.
    was_measured = roles.target == parent.roles.get("target") and parent.description["task"] == REGRESSION.name
    if was_measured and roles.task is None and roles.time is None and roles.target_separator is None:
        roles.task = REGRESSION.name
    if roles.target and roles.entry != parent.roles.get("entry"):
        with reading.table() as table:
            check_entry(table, roles, pose(table, roles))
    inspection = inspect_table(reading, roles)
    features = {column.name for column in reading.columns if column.feature} - {
        *role_names(roles),
        *(roles.exclude or ()),
    }
    of_target = of_former_target(Roles(**parent.roles), features)
    return replace(inspection, role_notices=inspection.role_notices + of_target)
