"""Make the errors and warnings of a fit safe and short enough to store."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from doubleloop.protocol.jobs import ReversedRanking


def _tidy(text: str, limit: int) -> str:
    # PostgreSQL refuses NUL, and JSON a lone surrogate.
    return re.sub(r"[\s\x00-\x1f\ud800-\udfff]+", " ", text[: 4 * limit]).strip()[:limit]


def describe_error(error: BaseException) -> str:
    return _tidy(f"{type(error).__name__}: {error}", 1000)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collects the warnings that concern the user, such as a solver that did not converge."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield notes
    # That one first, so that the limit below never drops it.
    for warning in sorted(caught, key=lambda warning: warning.category is not ReversedRanking):
        if issubclass(warning.category, UserWarning):
            # Without the numbers of the columns, equal warnings of different folds count as one.
            text = re.sub(r"\[[\d\s.]+\]", "[...]", str(warning.message)).partition("\n")[0]
            notes.append(_tidy(f"{warning.category.__name__}: {text}", 300))
    notes[:] = list(dict.fromkeys(notes))[:5]
