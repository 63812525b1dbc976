"""Choose the column names among the lines of words at the top of a table: titles, group headings, names and units."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from doubleloop.data.values.notation import MISSING_CODES, looks_like_value

Row = list[str]

_MOST_LINES = 30
_ROWS_JUDGED = 60
_COLUMNS_JUDGED = 200
_UNIT = re.compile(
    r"(?i:[(\[]?(\d* ?(?:[kcmnµu](?:g|m|l|mol|s)|mmhg|years?|yrs|days?|min|%|°c)|[gml](?=/))(/\w+)?[)\]]?)"
)


@dataclass(frozen=True)
class Header:
    """The names, and the one or two rows that they come from."""

    names: Row
    first: int
    last: int


def choose_header(rows: Sequence[Row], start: int, width: int, wanted: Sequence[str], *, fixed: bool) -> Header:
    """The likeliest names from row `start` on, or with `fixed` in that row. Rows that hold the `wanted` come first."""
    body = [row for row in rows[start + 1 :][: _MOST_LINES + _ROWS_JUDGED] if len(row) == width and any(row)]
    body = body[min(_MOST_LINES, len(body) // 2) :]
    columns = [
        [row[index] for row in body if row[index] not in MISSING_CODES] for index in range(min(width, _COLUMNS_JUDGED))
    ]
    filled = [index for index, cells in enumerate(columns) if cells]
    wordy = [start, *_rows_of_words(rows, start + 1, columns)]
    tried = [start] if fixed else wordy
    single_rows = [Header(rows[index], index, index) for index in tried]
    candidates = list(single_rows)
    for upper in single_rows:
        if upper.first + 1 not in wordy:
            continue
        # The first name may be missing because that column names the rows.
        lower = rows[upper.first + 1]
        has_gaps = len(upper.names) == len(lower) == width and any(not upper.names[i] for i in filled if i)
        if has_gaps and not any(map(_UNIT.fullmatch, lower[:_COLUMNS_JUDGED])):
            candidates.append(Header(_joined(upper.names, lower), upper.first, upper.first + 1))

    def rank(header: Header) -> tuple[bool, int, int, int, int]:
        gaps_above = sum(not any(row) for row in rows[start : header.first])
        names = {name.removeprefix("# ") for name in header.names}
        return (
            not {*wanted} <= names,
            _flaws(header.names, width, filled),
            -gaps_above,
            header.last - header.first,
            header.first,
        )

    return min(candidates, key=rank)


def _rows_of_words(rows: Sequence[Row], start: int, columns: Sequence[Row]) -> Iterator[int]:
    """The indices of the rows that could name the columns, up to the first row of data."""
    numeric = [i for i, cells in enumerate(columns) if cells and sum(map(looks_like_value, cells)) >= 0.8 * len(cells)]
    worded = {i: set(cells) for i, cells in enumerate(columns) if cells and i not in numeric}
    repeating = [i for i, levels in worded.items() if len(levels) <= 0.5 * len(columns[i])]
    for index, row in enumerate(rows[start : start + _MOST_LINES], start):
        cells = dict(enumerate(row))
        values = sum(looks_like_value(cells.get(i, "")) for i in numeric)
        if values > len(numeric) / 2 and not is_labelled_line(row):
            return
        if len(row) >= len(columns) and any(cells[i] in worded[i] for i in repeating):
            return
        words = sum(cells.get(i, "") not in MISSING_CODES for i in numeric or repeating) - values
        if words > len(numeric or repeating) / 2 and (numeric or len(repeating) >= 2):
            yield index


def is_labelled_line(row: Row) -> bool:
    """Whether the row holds labels and their values, like `PI: | Dr Lee | Date: | 2024-03-01`."""
    cells = [cell for cell in row if cell]
    return len(cells) >= 2 and cells[0].endswith(":") and not any(cell.endswith(":") for cell in cells[1::2])


def _flaws(names: Row, width: int, filled: Sequence[int]) -> int:
    """How badly these names suit the table: the count of those that are blank, repeated, values or surplus."""
    # R writes no name for its row names.
    names = ["", *names] if len(names) == width - 1 else names
    given = [name for name in names if name]
    blanks = sum(not name for index, name in zip_longest(range(width), names[:width]) if index and index in filled)
    values = sum(looks_like_value(name) or bool(_UNIT.fullmatch(name)) for name in given[:_COLUMNS_JUDGED])
    repeats = len(given) - len(set(given))
    surplus = len([name for name in names[width:] if name])
    flaws = blanks + repeats + values + surplus
    return flaws + width if is_labelled_line(names) else flaws


def _joined(headings: Row, names: Row) -> Row:
    """One row of names from two. A name that repeats under several headings, as pre and post do, gets its heading."""
    counts = Counter(names)
    joined = []
    last_heading = ""
    for heading, name in zip(headings, names, strict=True):
        last_heading = heading or last_heading
        if not name:
            joined.append(heading)
        elif counts[name] > 1:
            joined.append(f"{last_heading} {name}".strip())
        else:
            joined.append(name)
    return joined
