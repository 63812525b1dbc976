"""Values and names as a page shows them: short, and in the words of the builder's fields instead of JSON."""

import json
from collections.abc import Mapping
from contextlib import suppress


def in_words(value: object) -> str:
    """A table's cell as text, with a number rounded for reading."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.5g}" if abs(value) < 1e5 else f"{value:.0f}"
    # The largest tables come in batches for a CSV file, where an object is JSON already.
    if isinstance(value, str) and value.startswith('{"'):
        with suppress(ValueError):
            return _spelled(json.loads(value, parse_float=lambda digits: in_words(float(digits))))
    return _spelled(value)


def shortened(name: str, longest: int) -> str:
    """A name without its middle if it is too long, as its end often tells it from others."""
    if len(name) <= longest:
        return name
    end = longest // 3
    return f"{name[: longest - end - 1]}…{name[-end:]}"


def _spelled(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name} = {_nested(item, Mapping)}" for name, item in value.items())
    if isinstance(value, list | tuple):
        return ", ".join(_nested(item, (Mapping, list, tuple)) for item in value)
    if isinstance(value, bool):
        return "true" if value else "false"
    # A setting keeps its point, as 1 can be one column where 1.0 is all of them.
    return "null" if value is None else str(value)


def _nested(value: object, bracketed: type | tuple[type, ...]) -> str:
    return f"({_spelled(value)})" if isinstance(value, bracketed) else _spelled(value)
