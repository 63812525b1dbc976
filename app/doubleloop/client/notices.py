"""The service's warnings, as Python warnings."""

import warnings
from collections.abc import Container, Iterable, Mapping
from typing import Any


class DoubleloopWarning(UserWarning):
    """A warning from the service. `remedy` holds the keywords of `Client.upload` that cure it, if any do."""

    def __init__(self, message: str, remedy: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.remedy = remedy


def tell(notices: Iterable[Mapping[str, Any]], already_issued: Container[str] = ()) -> list[str]:
    """Issue each notice that is new as a Python warning, and return the messages of all of them."""
    remedies = {notice["message"]: notice.get("remedy") for notice in notices}
    for message, remedy in remedies.items():
        if message not in already_issued:
            warnings.warn(DoubleloopWarning(message, remedy), stacklevel=3)
    return list(remedies)
