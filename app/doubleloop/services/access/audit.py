"""The audit log: who changed what, and who downloaded which rows. No route changes or deletes an entry."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from doubleloop.services.context import Service, moment
from doubleloop.spec.base import Name, Request
from doubleloop.store.database import Now
from doubleloop.store.models import AuditEntry


class Deed(BaseModel):
    """A change, or a download of rows."""

    project: str
    key: str | None = Field(description="The key's name. Null without keys, and for the operator's commands.")
    action: str = Field(description="The operation's id in this document, such as `delete_dataset`.")
    subject: str | None = Field(description="The id of the dataset or job that was made, changed or read.")
    name: str | None = Field(description="The name that the subject had.")
    request: str = Field(description="The method, the path and the query. No body is kept.")
    address: str | None = Field(None, description="The client's.")


class AuditInfo(Deed):
    """An entry of the audit log."""

    at: datetime


class AuditFilters(Request):
    """Which entries of the audit log are wanted."""

    key: Name | None = Field(None, description="The name of the key that acted.")
    action: Name | None = None
    subject: Name | None = Field(None, description="The id or the name of a dataset or a job.")


def add(session: Session, deed: Deed) -> None:
    """Adds an entry, as a part of this transaction."""
    session.add(AuditEntry(at=Now(), **deed.model_dump()))


def record(service: Service, deed: Deed) -> None:
    """Adds an entry, in a transaction of its own."""
    with service.database.write() as session:
        add(session, deed)


def listing(service: Service, before: int | None, limit: int, wanted: AuditFilters) -> list[tuple[int, AuditInfo]]:
    """The serial number and content of up to `limit` entries, newest first, from below `before` on."""
    query = select(AuditEntry).order_by(AuditEntry.serial.desc()).limit(limit)
    if before is not None:
        query = query.where(AuditEntry.serial < before)
    if wanted.key:
        query = query.where(AuditEntry.key == wanted.key)
    if wanted.action:
        query = query.where(AuditEntry.action == wanted.action)
    if wanted.subject:
        query = query.where((AuditEntry.subject == wanted.subject) | (AuditEntry.name == wanted.subject))
    with service.database.read() as session:
        return [(entry.serial, _info(entry)) for entry in session.scalars(query)]


def _info(entry: AuditEntry) -> AuditInfo:
    return AuditInfo(at=moment(entry.at), **{field: getattr(entry, field) for field in Deed.model_fields})
