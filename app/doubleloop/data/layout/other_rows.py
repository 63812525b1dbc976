"""Find the rows of a sheet that are no samples: further headers, the header again, and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from doubleloop.data.sheet import Sheet, Source, is_text, mask, text_of, unreadable
from doubleloop.data.values.notation import MISSING_CODES, looks_numeric
from doubleloop.errors import listed

_COLUMNS_JUDGED = 50
_ROWS_JUDGED = 40
_MOST_HEADERS = 8
_MOST_REPEATS = 10_000
_SUMMARY = re.compile(
    r"(?i:(grand )?(totals?|sum|summe|gesamt|mean|average|median|sd|sem|std|stdev|min|max))( ?\(.*\))?:?"
)


def without_other_rows(sheet: Sheet, source: Source) -> Sheet:
    """The sheet with its samples alone. Each removal is warned of."""
    if repeats := _headers_again(sheet):
        source.warn("lines_skipped", f"The header stands again in {_lines(sheet, repeats)}, which is skipped.")
        sheet = sheet.without_rows(repeats)
    if sheet.rows < 5:
        return sheet
    if headers := _further_headers(sheet, source, parts=len(repeats) + 1):
        words = listed(filter(None, _row(sheet, 0)), 3)
        message = f"Below the names, {_lines(sheet, headers)} holds words such as {words} where the samples do not."
        source.warn("lines_skipped", f"{message} That is skipped as units or further headers.")
        sheet = sheet.without_rows(headers)
    if totals := _totals(sheet, source):
        words = listed(_row(sheet, row)[0] for row in totals)
        source.warn(
            "lines_skipped", f"At the end, {_lines(sheet, totals)} starts with {words}. That is skipped as a summary."
        )
        sheet = sheet.without_rows(totals)
    return sheet


def _lines(sheet: Sheet, rows: Sequence[int]) -> str:
    assert sheet.lines is not None
    numbers = listed(sheet.lines[list(rows)].tolist(), 5)
    return f"{sheet.line_word} {numbers}" if len(rows) == 1 else f"each of the {sheet.line_word}s {numbers}"


def _row(sheet: Sheet, row: int) -> list[str]:
    return [text_of(cells[row].as_py()) for cells in sheet.columns[:_COLUMNS_JUDGED]]


def _plain(texts: Sequence[str]) -> list[str]:
    """The texts in lower case, without quotes or the byte order marks that joined files keep."""
    return [text.strip('\ufeff" ').lower() for text in texts]


def _rows_starting(sheet: Sheet, position: int, words: Sequence[str]) -> list[int]:
    cells = pc.utf8_lower(pc.utf8_trim(sheet.columns[position], '\ufeff" \t'))
    return list(np.flatnonzero(mask(pc.is_in(cells, pa.array(words, pa.string()))))[:_MOST_REPEATS].tolist())


def _headers_again(sheet: Sheet) -> list[int]:
    """The rows that repeat the header. Raises Invalid if one has its names in another order."""
    every = _plain(sheet.names)
    names = _plain(sheet.names[:_COLUMNS_JUDGED])
    named = [index for index, name in enumerate(names) if name and not looks_numeric(name)]
    # A name in a column of numbers makes it text.
    if not named or not all(is_text(sheet.columns[index]) for index in named):
        return []
    repeats = []
    known = set(every)
    words = [name for name in every if name]
    for row in sorted({*_rows_starting(sheet, named[0], words), *_rows_starting(sheet, named[-1], [names[named[-1]]])}):
        cells = _plain(_row(sheet, row))
        moved = [index for index in named if cells[index] != names[index] and cells[index] in known]
        if len(moved) >= 2 and len({cells[index] for index in named} & known) == len(named):
            raise unreadable(
                f"The header stands again in {_lines(sheet, [row])}, with its names in another order. The rows below "
                "it would be read into the wrong columns. Give all parts of the file the same order."
            )
        # A name may stand again with its unit behind it.
        matching = [index for index in named if names[index] in (cells[index], re.split(r" ?[(\[]", cells[index])[0])]
        if len(matching) > 0.7 * len(named):
            repeats.append(row)
    return repeats


def _has_a_class(sheet: Sheet, source: Source, row: int, parts: int = 1) -> bool:
    """Whether the row's target is a word that other rows have too, which makes it a sample."""
    names = [name.strip() for name in sheet.names]
    if not source.labelled or source.labelled[0] not in names:
        return False
    cells = sheet.columns[names.index(source.labelled[0])]
    label = text_of(cells[row].as_py())
    if not label or looks_numeric(label):
        return False
    return bool(mask(pc.equal(cells, cells[row])).sum() > parts)


def _further_headers(sheet: Sheet, source: Source, parts: int) -> list[int]:
    """The rows of units or further names below the header, and their copies in a file of several `parts`."""
    tops = [[text_of(value) for value in cells[:_ROWS_JUDGED].to_pylist()] for cells in sheet.columns[:_COLUMNS_JUDGED]]
    most = min(_MOST_HEADERS, len(tops[0]) // 2)
    bodies = [[cell for cell in top[most:] if cell not in MISSING_CODES] for top in tops]
    numeric = [i for i, body in enumerate(bodies) if body and sum(map(looks_numeric, body)) >= 0.7 * len(body)]
    repeating = [i for i, body in enumerate(bodies) if i not in numeric and 0 < len(set(body)) <= len(body) / 3]
    counts = {index: Counter(tops[index]) for index in repeating}

    def is_header(row: int) -> bool:
        cells = [top[row] for top in tops]
        if len(cells) >= 4 and cells == [str(number + 1) for number in range(len(cells))]:
            return bool(repeating) and all(counts[i][cells[i]] <= parts for i in repeating)
        words = [cells[index] for index in numeric if cells[index] not in MISSING_CODES]
        strangers = [counts[i][cells[i]] <= parts for i in repeating if cells[i] not in MISSING_CODES]
        if any(map(looks_numeric, words)) or len(words) < len(numeric) / 2 or _has_a_class(sheet, source, row, parts):
            return False
        return len(words) >= 2 or (all(strangers) and len(words) + len(strangers) >= (2 if words else 3))

    headers = list(takewhile(is_header, range(most)))
    if parts == 1:
        return headers
    for row in list(headers):
        cells = _plain(_row(sheet, row))
        position = next(index for index, cell in enumerate(cells) if cell)
        alike = _rows_starting(sheet, position, [cells[position]]) if is_text(sheet.columns[position]) else []
        headers += [other for other in alike if _plain(_row(sheet, other)) == cells]
    return sorted(set(headers))


def _totals(sheet: Sheet, source: Source) -> list[int]:
    """The last rows, where they start with a word such as Total or Mean."""
    first = sheet.columns[0]
    stop = sheet.rows
    while stop > 3:
        word = text_of(first[stop - 1].as_py())
        if not _SUMMARY.fullmatch(word):
            break
        if _has_a_class(sheet, source, stop - 1) or mask(pc.match_substring(first, word)).sum() > 1:
            break
        stop -= 1
    return list(range(stop, sheet.rows))
