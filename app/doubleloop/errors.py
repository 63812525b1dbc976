"""Every refusal that a user can meet. Each message names the cause and the remedy."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Self

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Path = tuple[str | int, ...]


class DoubleloopError(Exception):
    pass


class NotFound(DoubleloopError):
    pass


class Unauthorized(DoubleloopError):
    pass


class Forbidden(DoubleloopError):
    pass


class TooMany(DoubleloopError):
    pass


class Conflict(DoubleloopError):
    pass


class TooLarge(DoubleloopError):
    pass


class Unavailable(DoubleloopError):
    pass


@dataclass(frozen=True)
class Fault:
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
        return cls(Fault((path,) if isinstance(path, str) else path, detail))


@contextmanager
def within(*prefix: str | int) -> Iterator[None]:
    """Let code that sees one part of a request point at fields of that part."""
    try:
        yield
    except Invalid as error:
        raise Invalid(*(Fault(prefix + fault.path, fault.detail) for fault in error.faults)) from None


def quoted(value: object, limit: int = 80) -> str:
    text = repr(value)
    return text if len(text) <= limit else text[: limit - 3] + "..."


def listed(values: Iterable[object], limit: int = 8) -> str:
    remaining = iter(values)
    shown = ", ".join(quoted(value) for value in islice(remaining, limit))
    more = sum(1 for _ in remaining)
    return f"{shown} and {more} more" if more else shown


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if close := get_close_matches(name.lower()[:200], by_lower_case, n=1):
        remedy = f"Did you mean {quoted(by_lower_case[close[0]])}?"
    else:
        remedy = f"Choose from {listed(known, 20)}." if known else "There is none to choose from."
    return f"Unknown {what} {quoted(name)}. {remedy}"
