"""Sign-ins to the dashboard.

A browser sends a host's cookies to every port, and so to the lab's other services there. So the cookie holds a token
that expires, and never the key.
"""

import secrets

from sqlalchemy import delete, select

from doubleloop.services.access.keys import hash_of
from doubleloop.services.context import Service
from doubleloop.store.database import Now
from doubleloop.store.models import ApiKey, DashboardSession

_LIFE_SECONDS = 7 * 86_400
_LIVE = ApiKey.live_name.is_not(None)


def begin(service: Service, key: str) -> str | None:
    """Start a session for an API key, and return its token; or None for a key that is unknown or revoked."""
    with service.database.read() as session:
        serial = session.scalar(select(ApiKey.serial).where(ApiKey.hash == hash_of(key), _LIVE))
    if serial is None:
        return None
    token = f"dl_{secrets.token_urlsafe(32)}"
    with service.database.write() as session:
        session.execute(delete(DashboardSession).where(DashboardSession.expires_at < Now()))
        session.add(DashboardSession(hash=hash_of(token), key=serial, expires_at=Now() + _LIFE_SECONDS))
    return token


def key_hash_of(service: Service, token: str) -> str | None:
    """The hash of the key that began this session, or None if the session is unknown or has expired."""
    current = (DashboardSession.hash == hash_of(token), DashboardSession.expires_at > Now())
    with service.database.read() as session:
        return session.scalar(select(ApiKey.hash).join(DashboardSession).where(*current))


def end(service: Service, token: str) -> None:
    """Delete the session of this token, if there is one."""
    with service.database.write() as session:
        session.execute(delete(DashboardSession).where(DashboardSession.hash == hash_of(token)))
