"""Weka's ARFF. Written here because SciPy's reader has no sparse rows or strings, and liac-arff has no dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from doubleloop.data.sheet import Sheet, Source, stated_for_strings, texts, unreadable
from doubleloop.data.table import ColumnType
from doubleloop.errors import Invalid, listed, quoted

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s,}}])%)*")
_BY_COMMA = re.compile(rf"\s*({_QUOTED}|[^,]*)\s*(?:,|\Z)")
_BY_SPACE = re.compile(rf"{_QUOTED}|[^\s,]+")
_SPARSE_ITEM = re.compile(rf"\s*([0-9]{{1,9}})\s+({_QUOTED}|[^,]+)\s*(?:,|\Z)")
# A bare ? is missing, and a quoted one is a value.
_MISSING = ""
_KINDS: dict[str, ColumnType | None] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "numeric",
    "date": "date",
    "string": None,
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: ColumnType | None
    levels: list[str]

    @property
    def omitted(self) -> str:
        """The value that a sparse row means by leaving it out: 0, or a nominal attribute's first value."""
        if self.levels:
            return self.levels[0]
        return "0" if self.kind == "numeric" else _MISSING


def read_arff(source: Source) -> Sheet:
    """The sheet of a dense or sparse ARFF file, with the types that its header declares."""
    with source.path.open(encoding="utf-8") as file:
        lines = ((n, text) for n, line in enumerate(file, 1) if (text := _without_comment(line)))
        attributes = _header(lines)
        blank = [attribute.omitted for attribute in attributes]
        rows = []
        numbers = []
        for number, line in lines:
            rows.append(_sparse_row(number, line, blank) if line[0] == "{" else _dense_row(number, line, len(blank)))
            numbers.append(number)
            source.limits.check_shape(len(rows), len(blank))
    sheet = Sheet([attribute.name for attribute in attributes], [], decimal=".", lines=np.array(numbers, int))
    for position, attribute in enumerate(attributes):
        values = [row[position] for row in rows]
        strangers = sorted(set(values) - {_MISSING, *attribute.levels}) if attribute.levels else []
        if strangers:
            message = f"{quoted(attribute.name)} holds {listed(strangers, 4)}, which its @attribute does not list."
            source.warn("undeclared_values", f"{message} They are kept. Check their spelling.")
        cells = texts([value or None for value in values])
        sheet.columns.append(cells)
        if attribute.kind != "numeric":
            sheet.real_values[attribute.name] = {"?", *attribute.levels} - {_MISSING}
        if stated := attribute.kind or stated_for_strings(cells):
            sheet.declared[position] = stated
    return sheet


def _at_line(number: int, line: str, cause: str) -> Invalid:
    return unreadable(f"Line {number} of the ARFF file {cause}: {quoted(line, 60)}. Correct it.")


def _without_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()


def _unquoted(token: str) -> str:
    token = token.strip()
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return _MISSING if token == "?" else token
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "t": "\t", "r": "\r"}.get(escape[1], escape[1]), token[1:-1])


def _values(text: str) -> list[str]:
    if "'" not in text and '"' not in text:
        return [_MISSING if value == "?" else value for value in map(str.strip, text.split(","))]
    values = []
    position = 0
    while match := _BY_COMMA.match(text, position):
        values.append(_unquoted(match[1]))
        position = match.end()
        if not match[0].endswith(","):
            position += 1
        if position > len(text):
            break
    return values


def _header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise _at_line(number, line, "is neither an @attribute nor @data after some")
        name = _unquoted(match[1])
        kind = match[2]
        if kind.startswith("{") and kind.endswith("}"):
            levels = _values(kind[1:-1])
            attributes.append(_Attribute(name, "categorical", levels if len(levels) > 1 else _spaced(kind[1:-1])))
        elif (word := re.split(r"[\s\[]", kind)[0].lower()) in _KINDS:
            attributes.append(_Attribute(name, _KINDS[word], []))
        else:
            raise _at_line(number, line, "has a type that is not numeric, nominal, string or date")
    raise unreadable("The ARFF file has no @data line. Check that it is whole.")


def _spaced(text: str) -> list[str]:
    return [_unquoted(token) for token in _BY_SPACE.findall(text)]


def _dense_row(number: int, line: str, width: int) -> list[str]:
    values = _values(line)
    if len(values) == width + 1 and values[-1].startswith("{"):
        raise _at_line(number, line, "gives its row a weight, which is not supported")
    # Weka also parts values at spaces and tabs.
    if len(values) != width:
        values = _spaced(line)
    if len(values) != width:
        raise _at_line(number, line, f"has {len(values)} values for {width} attributes")
    return values


def _sparse_row(number: int, line: str, blank: list[str]) -> list[str]:
    inside = line[1:-1].strip()
    row = blank.copy()
    position = 0
    if not line.endswith("}") or re.search(r"\}\s*,?\s*\{[^{}]*$", line[:-1]):
        raise _at_line(number, line, "is cut short, or gives its row a weight, which is not supported")
    while position < len(inside):
        match = _SPARSE_ITEM.match(inside, position)
        if not match or int(match[1]) >= len(row):
            raise _at_line(number, line, "is not a sparse row of the declared attributes")
        row[int(match[1])] = _unquoted(match[2])
        position = match.end()
    return row
