"""Tell several answers in one cell, such as 1,2, from a decimal comma."""

import math
import re

import pyarrow.compute as pc

from doubleloop.data.sheet import Cells, distinct

_SEPARATOR = r" *[,;|] *| +"
_LIST = rf"^[0-9]{{1,2}}(?:(?:{_SEPARATOR})[0-9]{{1,2}})*$"
_MOST_OPTIONS = 40
_CHANCE = 0.03


def several_answers(cells: Cells, *, expects_points: bool) -> str | None:
    """An example, if the cells are lists of numbered options. They are trimmed, with null for missing."""
    if not all(pc.all(pc.match_substring_regex(part, _LIST), min_count=0).as_py() for part in (cells[:50], cells)):
        return None
    parts = {text: re.split(_SEPARATOR, text) for text in distinct(cells)}
    lists = {text: list(map(int, options)) for text, options in parts.items() if len(options) > 1}
    if not lists or len({part for options in parts.values() for part in options}) > _MOST_OPTIONS:
        return None
    example = next(iter(lists))
    later = {option for options in lists.values() for option in options[1:]}
    if not all(re.fullmatch(r"\d+,\d+", text) for text in lists):
        return example
    # No option is chosen twice, or written with a leading 0.
    if any(a == b or parts[text][1].startswith("0") for text, (a, b) in lists.items()):
        return None
    firsts = {int(options[0]) for options in parts.values()}
    last = max(later)
    in_order = all(0 < a < b for a, b in lists.values())
    same_options = min(firsts) <= min(later) and max(firsts) - 2 <= last <= max(firsts) + 1
    # 1,5 beside 2,5 are halves, unless 5 is an option too.
    if later == {5} and not (expects_points and 5 in firsts and in_order):
        return None
    if expects_points:
        return example if same_options or (in_order and last <= _MOST_OPTIONS / 2) else None
    # That the digits after a decimal comma would keep to those options, and to that order.
    chance = math.prod((last - (a if in_order else 1)) / (9 if last < 10 else 99) for a, _ in lists.values())
    return example if same_options and len(lists) >= 2 and chance < _CHANCE else None
