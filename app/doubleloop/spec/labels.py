"""How values become class labels, and how labels are ordered."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

_NUMBER = re.compile(r"[+-]?(\d{1,100}\.?\d{0,100}|\.\d{1,100})([eE][+-]?\d{1,2})?", re.ASCII)
_POSITIVE_OF = {frozenset(pair): pair[0] for pair in (("true", "false"), ("yes", "no"), ("+", "-"))}


def is_number(label: str) -> bool:
    """Whether a label is a plain decimal number, perhaps with a sign or an exponent."""
    return _NUMBER.fullmatch(label) is not None


def label_of(value: str | float | bool) -> str:
    """A value as a class label: `1`, `1.0` and `+1` are all "1", and other text stays as it is."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} cannot be a label. Use text or a finite number.")
    text = str(value)
    if not is_number(text):
        return text
    # Decimal keeps apart long identifiers that float64 would merge.
    number = Decimal(text)
    return str(int(number)) if number == number.to_integral_value() else repr(float(number))


def spelling_of(text: str) -> str:
    """A text as a label, with the zeros kept that may tell codes apart: 007 is not 7, and 1.10 is not 1.1."""
    return re.sub(r"^\+|^-(?=0\.?0*$)|(?<=\d)\.0*$", "", text) if is_number(text) else text


def without_exponent(text: str) -> str:
    """A round whole number that R has shortened, as 100000 to 1e+05, in full again. Other text stays as it is."""
    is_shortened = re.fullmatch(r"[1-9](\.\d+)?e\+\d\d", text, re.ASCII) and label_of(text).isdecimal()
    return label_of(text) if is_shortened else text


def spelled_apart(texts: Iterable[str]) -> list[list[str]]:
    """The groups of spellings that are one number, and yet may be different codes."""
    spellings = defaultdict(set)
    for text in texts:
        spellings[label_of(text)].add(spelling_of(text))
    return [sorted(group) for group in spellings.values() if len(group) > 1]


def label_among(given: str, labels: Collection[str]) -> str:
    """The one of these labels that a user means by this spelling, if there is one."""
    if given in labels:
        return given
    return spelling_of(given) if spelling_of(given) in labels else label_of(given)


def ordered(labels: Iterable[str]) -> list[str]:
    """The distinct labels in class order: by value if all are numbers, and otherwise as text."""
    distinct = set(labels)
    return sorted(sorted(distinct), key=Decimal) if all(map(is_number, distinct)) else sorted(distinct)


def infer_positive(classes: Sequence[str]) -> str | None:
    """The positive one of two classes: the larger number, or true, yes or +. None if that is not clear."""
    if len(classes) != 2:
        return None
    if all(map(is_number, classes)):
        return max(classes, key=Decimal)
    word = _POSITIVE_OF.get(frozenset(label.lower() for label in classes))
    return next((label for label in classes if label.lower() == word), None)


MOST_INFERRED_CLASSES = 20
