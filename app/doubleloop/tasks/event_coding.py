"""Which value of a survival target marks the event. Reading it the wrong way round would go unnoticed."""

import re
from collections.abc import Sequence

import numpy as np

from doubleloop.arrays import Array, Floats
from doubleloop.errors import Invalid, listed, quoted, unknown
from doubleloop.portable.follow_up import COMPETING, EVENT
from doubleloop.spec.base import Notice
from doubleloop.spec.labels import infer_positive, label_among
from doubleloop.spec.roles import Roles

_HAPPENED = ("1", "true", "yes")
_CENSORED = ("0", "false", "no")
_MARKS_CENSORING = re.compile(r"cnsr|censor|alive|survived", re.IGNORECASE)
_IS_NO_EVENT = re.compile(
    r"^(0|false|no|none|no.event|event.free)$|cens|alive|living|lost|withdr|ongoing", re.IGNORECASE
)
# Such names are used both ways.
_MARKS_EITHER = re.compile(r"cens|surviv", re.IGNORECASE)
# Of the chance that an event's time is later than a censored one.
_CLEARLY_EARLIER = 0.4
_CLEARLY_LATER = 0.62
_FEWEST_ROWS = 10


def competing_among(levels: list[str], roles: Roles) -> tuple[str, ...]:
    """The values that mark a competing event, in the order of the levels. Raises Invalid."""
    given = [label_among(label, levels) for label in roles.competing or ()]
    for index, label in enumerate(given):
        if label not in levels:
            raise Invalid.at(("competing", index), unknown("value", label, levels))
        if roles.positive is not None and label == label_among(roles.positive, levels):
            raise Invalid.at(("competing", index), f"{quoted(label)} is the event itself. Name the other events.")
    return tuple(level for level in levels if level in given)


def event_among(levels: list[str], roles: Roles) -> str:
    """The value that marks an event: the one given as `positive`, or else the customary one."""
    if roles.positive is not None:
        return label_among(roles.positive, levels)
    if len(levels) == 1 and levels[0].lower() in (*_HAPPENED, *_CENSORED):
        return levels[0] if levels[0].lower() in _HAPPENED else "1"
    if (event := infer_positive(levels)) is None:
        raise Invalid.at(
            "positive",
            f"The target marks which rows had the event, and {quoted(roles.target)} holds "
            f"{listed(levels) or 'nothing'}. Name the value that means an event in positive. All others count as "
            "censored, unless competing names them.",
        )
    return event


def coding_notices(column: str, event: str, others: list[str], y: Array, roles: Roles) -> list[Notice]:
    """A warning where several values count as censored, or where the guessed event may be the wrong one."""
    reading = f"In {quoted(column)}, {quoted(event)} is taken as the event, and {listed(others)} as censored"
    if len(others) > 1:
        return [] if roles.competing else [_may_compete(reading, others)]
    if roles.positive is not None or not others:
        return []
    y = y[y[:, 0] != COMPETING]
    is_event = y[:, 0] == EVENT
    times = y[:, 1]
    likelier = others[0]
    if _events_outlast_the_rest(is_event, times):
        doubt = " But those rows were followed longest, as censored rows usually are."
    elif _MARKS_CENSORING.search(column) and _chance_of_later(is_event, times) > _CLEARLY_EARLIER:
        doubt = " But the name suggests the opposite."
    elif event.lower() not in _HAPPENED or _MARKS_CENSORING.search(column) or _MARKS_EITHER.search(column):
        doubt = ""
        likelier = event
    else:
        return []
    message = (
        f"{reading}: {is_event.sum():,} events, and {(~is_event).sum():,} censored rows.{doubt} Set positive to "
        f"{quoted(event)} to confirm that, or to {quoted(others[0])} to turn it round."
    )
    return [Notice(code="event_coding", message=message, remedy={"positive": likelier})]


def _may_compete(reading: str, others: Sequence[str]) -> Notice:
    """The warning of competing events. It has a remedy where the values' names tell the censored rows from them."""
    likely = [label for label in others if not _IS_NO_EVENT.search(label)]
    is_clear = 0 < len(likely) < len(others)
    example = f", such as {listed(likely)}" if is_clear else ""
    message = (
        f"{reading}. If those are competing events, the risks are of a world without them, and are too high. Name "
        f"the values after which the event cannot happen in competing{example}."
    )
    return Notice(code="competing_events", message=message, remedy={"competing": likely} if is_clear else None)


def _events_outlast_the_rest(is_event: Array, times: Floats) -> bool:
    # On a scale that starts far from zero, such as age, deaths do come last.
    if times.min() > times.max() / 5:
        return False
    longest = times >= np.quantile(times, 0.9)
    return bool(_chance_of_later(is_event, times) >= _CLEARLY_LATER and is_event[longest].mean() >= 0.75)


def _chance_of_later(is_event: Array, times: Floats) -> float:
    """The chance that an event's time is later than a censored one, less its standard error.

    It is a half where the rows are too few to tell.
    """
    events = int(is_event.sum())
    censored = len(times) - events
    if min(events, censored) < _FEWEST_ROWS:
        return 0.5
    # Imported here, as it would double the time that each process takes to read a file.
    from scipy.stats import rankdata

    chance = (rankdata(times)[is_event].mean() - (events + 1) / 2) / censored
    return float(chance - np.sqrt((len(times) + 1) / (12 * events * censored)))
