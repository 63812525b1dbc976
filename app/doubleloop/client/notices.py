"""The service's warnings, as Python warnings."""

import warnings
from collections.abc import Container, Iterable, Mapping


class DoubleloopWarning(UserWarning):
    pass


def tell(notices: Iterable[Mapping[str, str]], told: Container[str] = ()) -> list[str]:
    """Gives their messages."""
    messages = list(dict.fromkeys(notice["message"] for notice in notices))
    for message in messages:
        if message not in told:
            warnings.warn(message, DoubleloopWarning, stacklevel=3)
    return messages
