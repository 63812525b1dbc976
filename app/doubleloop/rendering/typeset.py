"""Numbers, intervals and lists as a sentence or a cell of a table shows them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

INCOMPLETE = "Incomplete: the experiment has unfinished fits, or awaits predictions."
# In a cell, for a figure that is not defined.
MISSING = "n/a"


def figure(value: float | None, beside: float = 0) -> str:
    """A number as a table prints it: whole from 1,000, and otherwise to three decimals.

    One under 0.01 gets three significant digits instead, unless `beside`, the size of its neighbour, is 0.01 or more.
    """
    if value is None:
        return "n/a"
    if 1000 <= abs(value) < 1e9:
        return f"{value:.0f}"
    if value == 0 or 0.01 <= max(abs(value), beside) < 1000:
        return f"{value:z.3f}"
    return f"{value:.3g}"


def rounded(value: float, width: float | None = None) -> str:
    """A number for a plain sentence: to two decimals, or to more where its interval is only so wide."""
    width = abs(value) if width is None else width
    if 0 < abs(value) < 0.005 and width < 0.02:
        return f"{value:.2g}"
    if abs(value) >= 100 and width >= 1:
        return f"{value:,.0f}"
    return f"{value:z.3f}" if width < 0.05 or 0.995 <= value < 1 else f"{value:z.2f}"


def in_plain_figures(value: float, low: float | None, high: float | None) -> str:
    """A value for a plain sentence, as in "0.81 (95% interval 0.74 to 0.87)"."""
    if low is None or high is None:
        return rounded(value)
    width = high - low
    return f"{rounded(value, width)} (95% interval {rounded(low, width)} to {rounded(high, width)})"


def in_two_decimals(value: float | None, low: float | None = None, high: float | None = None, label: str = "") -> str:
    """A value for a paper, as in "0.81 (0.74 to 0.87)". It has more decimals only where two would hide its interval."""
    if value is None:
        return MISSING
    if low is None or high is None:
        return rounded(value)
    width = high - low
    decimals = 0 if abs(value) >= 100 and width >= 1 else 2
    if 0 < width < 0.02:
        decimals = min(1 - math.floor(math.log10(width)), 12)
    elif 0.995 <= value < high <= 1:
        decimals = 3
    return f"{value:z,.{decimals}f} ({label}{low:z,.{decimals}f} to {high:z,.{decimals}f})"


def in_a_paper(value: float, low: float | None, high: float | None) -> str:
    """The same where a sentence first gives an interval, as in "0.81 (95% interval 0.74 to 0.87)"."""
    return in_two_decimals(value, low, high, "95% interval ")


def percentage(count: int, among: int) -> str:
    """A count with its share, as in "12 (4%)". Some are never 0%, and not all are never 100%."""
    share = f"{count / among:.0%}"
    if 0 < count < among:
        share = {"0%": "<1%", "100%": ">99%"}.get(share, share)
    return f"{count:,} ({share})"


def in_three_digits(value: float) -> str:
    """A measured value, as a table of characteristics shows it."""
    return f"{value:.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def in_digits(value: float, digits: int = 5) -> str:
    """A number to calculate with: to so many significant digits, and without an exponent."""
    return np.format_float_positional(value + 0.0, digits, unique=False, fractional=False, trim="-")


def counted(count: int, noun: str) -> str:
    """The count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def capitalised(text: str) -> str:
    """The text with a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def _larger_end(low: float | None, high: float | None) -> float:
    return min(max(abs(low or 0), abs(high or 0)), 1)


def span(low: float | None, high: float | None) -> str:
    """An interval, as in "0.712 to 0.845"."""
    if low is None:
        return "n/a"
    beside = _larger_end(low, high)
    return f"{figure(low, beside)} to {figure(high, beside)}"


def with_interval(value: float | None, low: float | None, high: float | None) -> str:
    """A value, with its interval in brackets if it has one."""
    text = figure(value, _larger_end(low, high))
    return text if low is None else f"{text} ({span(low, high)})"


def with_intervals(row: Mapping[str, Any], names: Iterable[str]) -> list[str]:
    """These fields of a row, each with the interval that its `_low` and `_high` give."""
    return [with_interval(row[name], row[f"{name}_low"], row[f"{name}_high"]) for name in names]


def in_words(names: Sequence[str], joining: str = "and", most: int = 8) -> str:
    """A list for a sentence, as in "a, b and c"."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {joining} {names[-1]}"


def sentences(*parts: str | None) -> str | None:
    """Those of the sentences that are given, as one text; or None if none is."""
    return " ".join(part for part in parts if part) or None
