"""Find the table in a grid of cells: the lines above it, and whether it has a header."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from doubleloop.data.layout.headings import Header, Row, choose_header, is_labelled_line
from doubleloop.data.sheet import Source, unreadable
from doubleloop.data.values.notation import MISSING_CODES, looks_like_value, looks_numeric
from doubleloop.errors import Invalid, listed, quoted

PAD_REMEDY = "If short lines only leave out empty cells at their end, set pad_rows to true."
_MOST_TITLE_ROWS = 50
_COLUMNS_JUDGED = 200


@dataclass(frozen=True)
class Layout:
    """Where a table's data starts, how many columns it has, and their names."""

    first_data_row: int
    width: int
    names: list[str]


def most_common_width(rows: list[Row]) -> int:
    """The most common number of cells in a row, ignoring empty rows."""
    widths = Counter(len(row) for row in rows if any(row))
    # Lines of a title are single cells, and may outnumber the rows of a small table.
    return max(widths, key=lambda width: (widths[width] * (1 if width > 1 else 0.25), width), default=0)


def find_layout(rows: list[Row], source: Source) -> Layout:
    """Where the table starts, and its names. `rows` are the first rows of the file, with their cells stripped."""
    options = source.options
    width = most_common_width(rows[options.skip_rows or 0 :])
    start = _table_start(rows, width) if options.skip_rows is None else options.skip_rows
    start = next((index for index in range(start, len(rows)) if any(rows[index])), len(rows))
    if start == len(rows):
        raise unreadable("The file holds no table. Upload one with a row for each sample.")
    first = rows[start]
    last = start
    if options.header is not False and not options.transpose:
        heading = _header_from(rows, start, width, source)
        first = heading.names
        start = heading.first
        last = heading.last
    title = [" ".join(filter(None, row)) for row in rows[:start] if any(row)]
    if options.skip_rows is None and title:
        message = f"The table is taken to start at line {start + 1}, below {quoted(title[0])}. If not, give skip_rows."
        source.warn("lines_skipped", message, skip_rows=start)
    if last > start:
        message = f"Line {start + 1} has headings over groups of columns, so the names come from it and from the next."
        source.warn("header_guessed", f"{message} They are {listed(first, 5)}.")

    body = [row for row in rows[last + 1 :] if len(row) == width and any(row)]
    if len(first) == width - 1:
        # R writes no name for its row names, and some programs end only the data lines with a delimiter.
        source.lacks_a_name = any(row[-1] for row in body)
        first = ["", *first] if source.lacks_a_name else [*first, ""]
    elif len(first) > width and not any(first[width:]):
        first = first[:width]
    header = options.header
    if header is None:
        header = last > start or len(first) != width or len(rows[start]) != width or _is_header(first, body, source)
    if header and len(first) != width:
        message = (
            f"Line {start + 1} has {len(first)} cells, and most lines have {width}. Correct it, or give skip_rows."
        )
        if len(first) > width:
            message += f" {PAD_REMEDY}"
        raise unreadable(message)
    source.read_as |= {"skip_rows": start, "header": header}
    if header:
        return Layout(last + 1, width, first)
    return Layout(last, width, [""] * width)


def _header_from(rows: list[Row], start: int, width: int, source: Source) -> Header:
    wanted = source.labelled
    fixed = source.options.skip_rows is not None
    heading = choose_header(rows, start, width, wanted, fixed=fixed)
    if fixed or {*wanted} <= {*heading.names} or any(map(looks_like_value, wanted)):
        return heading
    # The line that names the target is the header, whatever stands above it.
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if len(row) == width and {*wanted} <= {*row}:
            return choose_header(rows, index, width, wanted, fixed=True)
    return heading


def _table_start(rows: list[Row], width: int) -> int:
    """The index of the first row that is no title, comment or empty line."""
    full = [row for row in rows if len(row) == width and any(row)]
    filled = sorted(sum(map(bool, row)) for row in full)[len(full) // 2] if full else 0
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        cells = [cell for cell in row if cell]
        if not cells or (cells[0].startswith("#") and len(row) != width):
            continue
        if is_labelled_line(row) and sum(cell.endswith(":") for cell in cells) > 1:
            continue
        # A title is a few cells of text; a row of data with gaps starts, or mostly consists of, values.
        few = len(cells) <= filled / 2 or (len(cells) == 1 < filled)
        indexed_header = len(row) == 2 and not row[0]
        if not few or indexed_header or (len(row) == width and looks_like_value(cells[0])):
            return index
    return 0


def _is_header(first: Row, body: list[Row], source: Source) -> bool:
    """Whether the first row holds names, judged by how it differs from the rows below. Warns of a weak guess."""
    if source.options.transpose:
        return not any(map(looks_like_value, first[1:])) or not first[0] or _counts_up(first[1:])
    # The header may stand again further down.
    body = [row for row in body if row != first] or body
    judged = sorted({*range(min(len(first), _COLUMNS_JUDGED)), len(first) - 1})
    # The first row's cells, sorted by the evidence that each gives.
    words_over_values: list[str] = []
    values_over_values: list[str] = []
    recurring: list[str] = []
    unique: list[str] = []
    for index in judged:
        cell = first[index]
        below = [row[index] for row in body if row[index] not in MISSING_CODES]
        if cell in MISSING_CODES or not below:
            continue
        if sum(map(looks_like_value, below)) >= 0.8 * len(below):
            is_alike = looks_numeric(cell) if all(map(looks_numeric, below[:20])) else looks_like_value(cell)
            if is_alike:
                values_over_values.append(cell)
            else:
                words_over_values.append(cell)
        elif cell in below:
            recurring.append(cell)
        elif len(set(below)) <= 0.7 * len(below):
            unique.append(cell)
    if any(name in first and name not in recurring + values_over_values for name in source.labelled):
        return True
    if not body:
        return True
    if any(re.fullmatch(r"col\d+", name) for name in source.labelled):
        return False
    # Columns may be named by numbers, such as wavelengths, years or pandas' 0, 1, 2.
    numbered = _counts_up(values_over_values) and not all(_counts_up(row) for row in body[:5])
    if words_over_values and (numbered or len(words_over_values) >= len(values_over_values)):
        return True
    if words_over_values:
        raise Invalid.at(
            "header",
            f"The first row could be names or data: it has {quoted(words_over_values[0])} above numbers, but numbers "
            "elsewhere. Set header to true or false.",
        )
    if numbered and (unique or (not recurring and values_over_values[:3] == ["0", "1", "2"])):
        return True
    header = not values_over_values and len(unique) >= len(recurring)
    if (header and (recurring or not unique)) or (not header and unique and not recurring):
        taken = "column names" if header else "data"
        message = f"The first row is taken as {taken}, on little evidence. If wrong, give header."
        source.warn("header_guessed", message, header=header)
    return header


def _counts_up(cells: Row) -> bool:
    """Whether the cells are numbers that rise or fall in order, as wavelengths or years do."""
    values = [float(cell.replace(",", ".")) for cell in cells if re.fullmatch(r"\d{1,15}([.,]\d{1,15})?", cell)]
    steps = [b - a for a, b in pairwise(values)]
    one_way = all(step > 0 for step in steps) or all(step < 0 for step in steps)
    # A few values may be in order by chance.
    return one_way and (len(steps) >= 6 or (len(steps) >= 2 and len(set(steps)) == 1))
