"""Make the errors and warnings of a fit safe and short enough to store."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from doubleloop.errors import listed
from doubleloop.stages.batches import ReversedRanking
from doubleloop.tasks.problem import Problem

_LONGEST_NOTE = 300
_MOST_NOTES = 5
_SKIPPED = re.compile(r"Skipping features without any observed values: \[([\d\s.]+)\]")


def _tidy(text: str, limit: int) -> str:
    # PostgreSQL refuses NUL, and JSON a lone surrogate.
    return re.sub(r"[\s\x00-\x1f\ud800-\udfff]+", " ", text[: 4 * limit]).strip()[:limit]


def describe_error(error: BaseException) -> str:
    """An error's type and message, tidied and cut to a length that can be stored."""
    return _tidy(f"{type(error).__name__}: {error}", 1000)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collects the warnings that concern the user, such as a solver that did not converge."""
    notes: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield notes
    for warning in caught:
        if issubclass(warning.category, UserWarning):
            text = str(warning.message)
            if skipped := _SKIPPED.match(text):
                text = f"Skipping features without any observed values: {' '.join(skipped[1].split())}"
            else:
                # Without the numbers of the columns, equal warnings of different folds count as one.
                text = re.sub(r"\[[\d\s.]+\]", "[...]", text).partition("\n")[0]
            notes.append(_tidy(f"{warning.category.__name__}: {text}", _LONGEST_NOTE))
    if notes:
        notes[:] = merged(notes)


def merged(*of_fits: Iterable[str]) -> tuple[str, ...]:
    """The first few distinct notes of some fits. A reversed ranking comes first, so that it is never dropped."""
    distinct = dict.fromkeys(note for notes in of_fits for note in notes)
    return tuple(sorted(distinct, key=lambda note: not note.startswith(f"{ReversedRanking.__name__}:"))[:_MOST_NOTES])


def naming_columns(notes: Iterable[str], problem: Problem) -> tuple[str, ...]:
    """Each note once, with the user's names in place of the imputer's column numbers."""
    named = []
    for note in notes:
        if skipped := re.search(r"Skipping features without any observed values: ([\d .]+)$", note):
            numbers = re.findall(r"\d+", skipped[1])
            if len(note) >= _LONGEST_NOTE:
                # The note was cut, perhaps within its last number.
                numbers = numbers[:-1]
            names = listed(problem.numeric[int(number)].name for number in numbers)
            note = f"The column {names} has no value in the training rows of these fits, and is skipped there."
        named.append(note)
    return tuple(dict.fromkeys(named))
