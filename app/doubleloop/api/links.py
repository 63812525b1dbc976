"""Expiring links to plots. A link is signed for the key that asked for it, and ends when that key is revoked."""

import hmac
import re
import time
from collections.abc import Iterable
from urllib.parse import urlencode

from doubleloop.errors import Forbidden
from doubleloop.services.access.keys import Caller

PLOT_PATH = re.compile(r"/v1/experiments/\w+/plots/[\w-]+\.\w+")
_TOKEN = re.compile(r"(?:(.*)&)?link=(\d{1,12})\.(\d{1,12})\.([0-9a-f]{64})")


def _signature(caller: Caller, path: str, query: str, expires: int) -> str:
    return hmac.digest(caller.key_hash.encode(), f"{expires} {path}?{query}".encode(), "sha256").hex()


def signed_query(caller: Caller, path: str, options: dict[str, object], expires: int) -> str:
    """The query string of a link to a plot: its options, and this caller's signature, good until `expires`."""
    query = urlencode(options)
    link = f"link={caller.key_serial}.{expires}.{_signature(caller, path, query, expires)}"
    return f"{query}&{link}" if query else link


def verified_query(callers: Iterable[Caller], path: str, query: str) -> tuple[Caller, str] | None:
    """A link's signer and its options, or None if this is no link. Raises Forbidden for a bad or expired one."""
    link = _TOKEN.fullmatch(query) if PLOT_PATH.fullmatch(path) else None
    if link is None:
        return None
    options = link[1] or ""
    serial = int(link[2])
    expires = int(link[3])
    signer = next((caller for caller in callers if caller.key_serial == serial), None)
    if not signer or not hmac.compare_digest(link[4], _signature(signer, path, options, expires)):
        raise Forbidden("This link was changed, or its key was revoked. Ask for a new one.")
    if expires < time.time():
        raise Forbidden("This link has expired. Ask for a new one.")
    return signer, options
