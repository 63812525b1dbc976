"""How much evidence each design of splits needs for a winner, as the simulations in docs/evidence.md support it."""

from doubleloop.inference.comparing import ALPHA
from doubleloop.resampling.base import Resampling

FEWEST_SPLITS = 3
FEWEST_ORIGINS = 3
_STRICTER = 0.03
_MOST_CAPPING = 8


def one_class_objection(outer: Resampling) -> str:
    """Why no winner is named where many test sets hold one class."""
    return f"test sets of one class bias the scores; use {outer.for_mixed_test_sets}"


def why_no_winner(
    outer: Resampling, origins: int | None, distinct_splits: int, *, one_class_tests: bool = False
) -> str | None:
    """Why these splits give too little evidence whatever the scores, if so."""
    if origins is not None and origins < FEWEST_ORIGINS:
        return f"{origins} origins are too few; it takes {FEWEST_ORIGINS}"
    if distinct_splits < FEWEST_SPLITS:
        return f"{distinct_splits} distinct splits are too few; it takes {FEWEST_SPLITS}"
    return one_class_objection(outer) if one_class_tests else outer.why_no_winner


def level_for(outer: Resampling, origins: int | None) -> float:
    """What the adjusted p must fall below for a winner.

    Splits that test the same origins again make the test too liberal, unless few origins cap its degrees of freedom.
    """
    return _STRICTER if outer.tests_rows_again and origins is not None and origins > _MOST_CAPPING else ALPHA
