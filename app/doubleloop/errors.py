"""Every refusal that a user can meet. Each message names the cause and the remedy."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Self

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
STORAGE_FAILED = "The database is unreachable or the disk is full. Nothing is lost; try again later."

Path = tuple[str | int, ...]


class DoubleloopError(Exception):
    """The base of all refusals. Its message is shown to the user."""


class NotFound(DoubleloopError):
    """What was named does not exist (404)."""


class Unauthorized(DoubleloopError):
    """The request has no valid key or session (401)."""


class Forbidden(DoubleloopError):
    """The caller may not do this (403)."""


class TooMany(DoubleloopError):
    """The caller's rate, or the queue, is over its limit (429)."""


class Conflict(DoubleloopError):
    """The request clashes with what is stored, such as a name that is taken (409)."""


class Locked(Conflict):
    """The dataset is a locked cohort, which can only evaluate a final model (409)."""


class TooLarge(DoubleloopError):
    """A file, a table or a result is over a limit (413)."""


class Unavailable(DoubleloopError):
    """Something that the service needs, such as the database or a worker, is not there for now (503)."""


@dataclass(frozen=True)
class Fault:
    """What is wrong with one field of a request, and the path to that field."""

    path: Path
    detail: str


class Invalid(DoubleloopError):
    """Bad input, with the fields at fault."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__(*faults)
        self.faults = faults

    def __str__(self) -> str:
        return " ".join(dict.fromkeys(fault.detail for fault in self.faults[:3]))

    @classmethod
    def at(cls, path: Path | str, detail: str) -> Self:
        """The error for one fault, at a path or at a top-level field."""
        return cls(Fault((path,) if isinstance(path, str) else path, detail))


@contextmanager
def within(*prefix: str | int) -> Iterator[None]:
    """Let code that sees one part of a request point at fields of that part."""
    try:
        yield
    except Invalid as error:
        raise Invalid(*(Fault(prefix + fault.path, fault.detail) for fault in error.faults)) from None


def quoted(value: object, limit: int = 80) -> str:
    """A value's repr for a message, cut to `limit` characters."""
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(values: Iterable[object], limit: int = 8) -> str:
    """Values quoted for a message: the first `limit` of them, and how many more there are."""
    remaining = iter(values)
    shown = ", ".join(quoted(value) for value in islice(remaining, limit))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more} more" if more else shown


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """The message for a name that is not among the choices. It suggests the closest, or else lists them."""
    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower()[:200], by_lower_case, n=1):
        remedy = f"Did you mean {quoted(by_lower_case[close[0]])}?"
    else:
        remedy = f"Choose from {listed(known, 20)}." if known else "There is none to choose from."
    return f"Unknown {what} {quoted(name)}. {remedy}"


def duration(seconds: float) -> str:
    """A time in words, no more exact than an estimate is."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length):,} {unit}"
    return "1 second" if seconds < 1.5 else f"{round(seconds)} seconds"
