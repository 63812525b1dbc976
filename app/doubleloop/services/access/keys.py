"""API keys. Each is 256 random bits, so a plain hash is enough to store it safely."""

import hashlib
import re
import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from doubleloop.errors import Conflict, Forbidden, Invalid, NotFound, listed, quoted, unknown
from doubleloop.services.access import audit
from doubleloop.services.context import Service
from doubleloop.store.database import Now
from doubleloop.store.models import DEFAULT_PROJECT, ApiKey
from doubleloop.store.projects import Scope

ROLES = ("read", "write", "admin")
_FRESH_SECONDS = 1.0
# It has to fit in a header.
_PROJECT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Caller:
    """Who is making a request: the name, role and projects of their key."""

    # None where the service has no keys.
    name: str | None
    role: str
    key_serial: int = 0
    key_hash: str = ""
    # Those that it sees, its own first.
    projects: tuple[str, ...] = (DEFAULT_PROJECT,)
    sees_all: bool = False

    def scope(self, chosen: str | None = None) -> Scope:
        """What a request sees: the chosen project, or else all the caller's. Raises NotFound if that is not theirs."""
        if chosen is None:
            return Scope(None if self.sees_all else self.projects, self.projects[0])
        if chosen not in self.projects:
            raise NotFound(f"This key has no project {quoted(chosen)}. Choose among {listed(self.projects)}.")
        return Scope((chosen,), chosen)

    def may(self, role: str) -> bool:
        """Whether the caller has this role or a higher one."""
        return ROLES.index(self.role) >= ROLES.index(role)

    def may_change(self, *owners: str | None) -> bool:
        """Whether the caller may change what one of `owners` owns: an admin anything, and a writer their own."""
        return self.may("admin") or (self.may("write") and self.name in owners)

    def require(self, role: str) -> None:
        """Raises Forbidden unless the caller has this role or a higher one."""
        if not self.may(role):
            raise Forbidden(f"This key may only {self.role}, and that needs {role}. Ask the operator for another key.")

    def require_owner(self, owner: str | None, what: str) -> None:
        """Raises Forbidden unless the caller may change what `owner` owns. `what` names it in the message."""
        if not self.may_change(owner):
            raise Forbidden(f"This {what} belongs to {quoted(owner or 'the operator')}. Use that key, or an admin's.")


ANYONE_LOCAL = Caller(None, "admin", sees_all=True)


def hash_of(token: str) -> str:
    """The SHA-256 under which a key or a session's token is stored."""
    return hashlib.sha256(token.encode()).hexdigest()


def create(service: Service, name: str, role: str, projects: Sequence[str] = ()) -> str:
    """Make a key and return it. Only its hash is stored. Raises Conflict if a live key has the name."""
    for project in projects:
        if not _PROJECT_NAME.fullmatch(project):
            rule = "Use up to 64 letters, digits, dots, hyphens and underscores, and begin with a letter or a digit."
            raise Invalid.at("project", f"{quoted(project)} cannot name a project. {rule}")
    token = f"dl_{secrets.token_urlsafe(32)}"
    key = ApiKey(name=name, live_name=name, role=role, hash=hash_of(token), created_at=Now())
    key.projects = list(dict.fromkeys(projects)) or [DEFAULT_PROJECT]
    try:
        with service.database.write() as session:
            session.add(key)
            _record(session, key, "create_key", f"doubleloop keys create --role {role}")
    except IntegrityError:
        raise Conflict(f"A key is already called {quoted(name)}. Revoke it first, or choose another name.") from None
    return token


def listing(service: Service) -> Sequence[ApiKey]:
    """All keys, revoked ones too, oldest first."""
    with service.database.read() as session:
        return session.scalars(select(ApiKey).order_by(ApiKey.serial)).all()


def revoke(service: Service, name: str) -> None:
    """End the live key of this name, which frees the name. Raises NotFound if there is none."""
    with service.database.write() as session:
        key = session.scalar(update(ApiKey).where(ApiKey.live_name == name).values(live_name=None).returning(ApiKey))
        if key is None:
            raise NotFound(unknown("key", name, filter(None, session.scalars(select(ApiKey.live_name)))))
        _record(session, key, "revoke_key", "doubleloop keys revoke")


def _record(session: Session, key: ApiKey, action: str, command: str) -> None:
    for project in key.projects:
        deed = audit.Deed(project=project, key=None, action=action, subject=None, name=key.name, request=command)
        audit.add(session, deed)


def _caller(key: ApiKey, every_project: Sequence[str]) -> Caller:
    sees_all = key.role == "admin" and DEFAULT_PROJECT in key.projects
    projects = dict.fromkeys([*key.projects, *every_project]) if sees_all else key.projects
    return Caller(key.name, key.role, key.serial, key.hash, tuple(projects), sees_all)


class Keyring:
    """The keys as they were at most a second ago, so that a request costs no query."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self._loaded_at = -_FRESH_SECONDS
        # A revoked key counts too, so that revoking the last one does not open the service.
        self.required = True
        self.by_hash: dict[str, Caller] = {}

    @property
    def is_stale(self) -> bool:
        """Whether the keys were loaded a second or more ago."""
        return time.monotonic() - self._loaded_at >= _FRESH_SECONDS

    def refresh(self) -> None:
        """Load the keys from the database again."""
        started = time.monotonic()
        keys = listing(self._service)
        # A project exists from its first key on, and keeps its data when its keys are revoked.
        projects = sorted({project for key in keys for project in key.projects})
        with self._lock:
            if started > self._loaded_at:
                self.by_hash = {key.hash: _caller(key, projects) for key in keys if key.live_name}
                self.required = bool(keys)
                self._loaded_at = started
