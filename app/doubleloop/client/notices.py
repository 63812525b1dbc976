"""The service's warnings, as Python warnings."""

import warnings
from collections.abc import Iterable, Mapping


class DoubleloopWarning(UserWarning):
    pass


def tell(notices: Iterable[Mapping[str, str]], told: Iterable[str] = ()) -> list[str]:
    """Gives their messages. An experiment repeats its datasets' warnings after a prefix, so `told` matches ends."""
    earlier, messages = tuple(told), list(dict.fromkeys(notice["message"] for notice in notices))
    for message in messages:
        if not message.endswith(earlier):
            warnings.warn(message, DoubleloopWarning, stacklevel=3)
    return messages
