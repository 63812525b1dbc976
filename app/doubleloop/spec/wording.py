"""pydantic's errors, in the words of the other refusals: what is wrong, and what to give instead."""

from collections.abc import Iterable

from pydantic_core import ErrorDetails

from doubleloop.errors import quoted, unknown

_WANTED = {
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "finite_number": "a finite number",
    "string_too_short": "text of {min_length} or more characters",
    "string_too_long": "text of at most {max_length} characters",
    "string_unicode": "text that is valid Unicode",
    "string": "text",
    "list": "a list, as in [...]",
    "too_short": "{min_length} or more items",
    "too_long": "at most {max_length} items",
    "dict": "an object, as in {{...}}",
    "model": "an object, as in {{...}}",
    "json": 'JSON, with double quotes, as in {{"name": [1, 2]}}',
    "greater_than_equal": "{ge} or more",
    "greater_than": "a number above {gt}",
    "less_than_equal": "{le} or less",
    "less_than": "a number below {lt}",
    "literal_error": "{expected}",
}


def in_plain_words(error: ErrorDetails, fields: Iterable[str] = ()) -> str:
    """One error as whole sentences. `fields` are those that its object may have."""
    name = next((part for part in error["loc"] if isinstance(part, str)), "This")
    kind = error["type"]
    if kind == "extra_forbidden":
        return unknown("field", str(error["loc"][-1]), fields)
    if kind == "missing":
        return f"{error['loc'][-1]} is missing. Give it."
    if (wanted := _WANTED.get(kind) or _WANTED.get(kind.partition("_")[0])) is None:
        return error["msg"].removeprefix("Value error, ")
    given = "null" if error["input"] is None else quoted(error["input"], 40)
    return f"{name} cannot be {given}. Give {wanted.format(**error.get('ctx', {}))}."
