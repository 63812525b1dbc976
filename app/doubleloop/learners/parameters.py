"""A learner's parameters: what each means, accepts and defaults to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from doubleloop.spec.base import is_printable

_LARGEST = 1e300


@dataclass(frozen=True)
class Values:
    """A set of JSON values, and the words for it. Join sets with `|`."""

    words: str
    holds: Callable[[Any], bool]
    # How scikit-learn wants a value that JSON spells otherwise.
    convert: Callable[[Any], Any] = lambda value: value

    def __or__(self, other: "Values") -> "Values":
        return Values(
            f"{self.words}, or {other.words}",
            lambda value: self.holds(value) or other.holds(value),
            lambda value: self.convert(value) if self.holds(value) else other.convert(value),
        )


def number(
    *, above: float | None = None, least: float | None = None, below: float | None = None, most: float | None = None
) -> Values:
    """The numbers within these bounds. They are passed on as floats."""
    bounds = {"above": above, "at least": least, "below": below, "at most": most}

    def holds(value: Any) -> bool:
        return (
            type(value) in (int, float)
            and abs(value) <= _LARGEST
            and (above is None or value > above)
            and (least is None or value >= least)
            and (below is None or value < below)
            and (most is None or value <= most)
        )

    limits = " and ".join(f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None)
    return Values(f"a number {limits}".strip(), holds, float)


def whole(least: int, most: int = 2**31 - 1) -> Values:
    """The whole numbers from `least` to `most`, both included."""
    words = f"a whole number from {least}" + (f" to {most}" if most != 2**31 - 1 else "")
    return Values(words, lambda value: type(value) is int and least <= value <= most)


def one_of(*words: str) -> Values:
    """The set of just these words."""
    return Values(" or ".join(f'"{word}"' for word in words), lambda value: value in words)


def list_of(item: Values) -> Values:
    """The lists of one or more values from `item`."""
    return Values(
        f"a list, each item {item.words}",
        lambda value: isinstance(value, list) and len(value) > 0 and all(map(item.holds, value)),
    )


def interval(end: Values) -> Values:
    """The pairs [low, high] of values from `end`, with low below high. They are passed on as tuples."""
    return Values(
        f"[low, high], each {end.words}",
        lambda value: list_of(end).holds(value) and len(value) == 2 and value[0] < value[1],
        tuple,
    )


def _is_json(value: Any) -> bool:
    if isinstance(value, dict):
        return all(_is_json(key) and _is_json(item) for key, item in value.items())
    if isinstance(value, list):
        return all(map(_is_json, value))
    return value is None or isinstance(value, bool) or TEXT.holds(value) or number().holds(value)


NULL = Values("null", lambda value: value is None)
BOOLEAN = Values("true or false", lambda value: isinstance(value, bool))
TEXT = Values("text", lambda value: isinstance(value, str) and is_printable(value))
ANY = Values("any JSON value", _is_json)
POSITIVE = number(above=0)
NOT_NEGATIVE = number(least=0)
SHARE = number(least=0, most=1)
WEIGHT_BY_LABEL = Values(
    "an object of weights by class label",
    lambda value: isinstance(value, dict) and all(TEXT.holds(k) and NOT_NEGATIVE.holds(w) for k, w in value.items()),
)


@dataclass(frozen=True)
class Parameter:
    """One parameter of a learner: its default, the values that it accepts, and what it means."""

    default: Any
    accepts: Values
    description: str
    # Which end makes the simpler model, for the one-standard-error rule.
    simpler: Literal["low", "high"] | None = None

    def defaulting_to(self, default: Any) -> "Parameter":
        """A copy with another default."""
        return replace(self, default=default)


RANDOM_STATE = Parameter(None, whole(0, 2**32 - 1), "Seeds the randomness. Default: the experiment's seed.")
