"""Let long work notice that whoever asked for it has gone."""

from contextvars import ContextVar
from threading import Event

# The API sets the event when its client disconnects. Elsewhere there is none.
client_gone: ContextVar[Event | None] = ContextVar("client_gone", default=None)


class Abandoned(Exception):
    """Nobody is waiting for the answer."""


def stop_if_abandoned() -> None:
    """Raises Abandoned if the client of the present request has gone."""
    gone = client_gone.get()
    if gone and gone.is_set():
        raise Abandoned
