"""Values of any type as a page shows them: in the words of the builder's fields, and not as JSON."""

from collections.abc import Mapping


def in_words(value: object) -> str:
    """A table's cell as text, with a number rounded for reading."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.5g}" if abs(value) < 1e5 else f"{value:.0f}"
    return _spelled(value)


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
