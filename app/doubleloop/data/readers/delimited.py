"""Delimited text. The first lines settle the dialect, and pyarrow reads the rest."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from doubleloop.data.layout.header import PAD_REMEDY, Layout, find_layout, most_common_width
from doubleloop.data.layout.headings import Row
from doubleloop.data.readers.bulk import read_in_bulk
from doubleloop.data.readers.stray_quotes import check_quotes
from doubleloop.data.sheet import Sheet, Source, unreadable
from doubleloop.data.values.notation import looks_numeric
from doubleloop.errors import Invalid, TooLarge, listed, quoted

WHITESPACE = "whitespace"
# In order of preference where they fit equally: a comma is the likeliest to stand inside a cell.
_DELIMITERS = ("\t", ";", "|", ",", WHITESPACE)
_NAMED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": WHITESPACE, " ": WHITESPACE}
_SAMPLE_LINES = 1200
_SAMPLE_CHARACTERS = 300_000
_LONGEST_LINE = 16 << 20
_WORD = re.compile(r'"((?:[^"]|"")*)"(?=\s|$)|(\S+)')
# A number and something else in one cell, as when runs of spaces are taken for part of the text.
_GLUED = re.compile(r"^[-\d.,]+ +\S|\S +[-\d.,]+$")

csv.field_size_limit(_LONGEST_LINE)


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quotes: bool = True

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        if not self.quotes:
            separator = None if self.delimiter == WHITESPACE else self.delimiter
            return (line.rstrip("\n").split(separator) if line.strip() else [] for line in lines)
        if self.delimiter == WHITESPACE:
            return ([bare or inside.replace('""', '"') for inside, bare in _WORD.findall(line)] for line in lines)
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)

    def sample(self, lines: list[str]) -> list[Row]:
        return [[cell.strip() for cell in row] for row in self.rows(lines)]


def read_delimited(source: Source) -> Sheet:
    """The sheet of a CSV or similar file. The delimiter, quoting and header are guessed unless the options say."""
    path = source.path
    lines = _first_lines(path)
    try:
        dialect = _dialect(lines, source)
        source.read_as |= {"delimiter": dialect.delimiter, "quotes": dialect.quotes}
        rows = dialect.sample(lines)
        source.limits.check_shape(0, most_common_width(rows))
        if lines[0].startswith("sep="):
            rows[0] = []
        source.read_as["pad_rows"] = bool(source.options.pad_rows)
        _uncomment_header(rows, source)
        layout = _padded_layout(rows, source) if source.options.pad_rows else find_layout(rows, source)
        # pyarrow knows neither runs of spaces nor a space before a quote, and skips lines rather than rows.
        above = lines[: layout.first_data_row]
        spaced = dialect.delimiter == WHITESPACE or any(f'{dialect.delimiter} "' in line for line in lines)
        if spaced or source.options.pad_rows or not dialect.quotes or any(line.count('"') % 2 for line in above):
            path = _rewritten(path, dialect, layout, source)
            dialect = _Dialect(",")
    except csv.Error as error:
        raise unreadable(f"The file is not delimited text: {error}. Check its quotes.") from None
    # Every block costs a little for each column, so a wide file needs large ones.
    block_size = min(max(4 << 20, 100 * max(map(len, lines))), 64 << 20)
    notes: list[int] = []
    columns = read_in_bulk(path, dialect.delimiter, layout, rows, block_size, source)
    columns = columns or _columns(path, dialect.delimiter, layout, block_size, source, notes)
    check_quotes(columns, path, source)
    numbers = np.arange(len(columns[0]) + len(notes)) + layout.first_data_row + 1
    return Sheet(layout.names, columns, lines=numbers[~np.isin(numbers, notes)])


def _first_lines(path: Path) -> list[str]:
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8") as text:
        while len(lines) < _SAMPLE_LINES and (size < _SAMPLE_CHARACTERS or len(lines) < 6):
            if not (line := text.readline(_LONGEST_LINE)):
                break
            if len(line) == _LONGEST_LINE:
                raise TooLarge(
                    f"Line {len(lines) + 1} is longer than {_LONGEST_LINE:,} characters. Check the line ends."
                )
            if "\0" in line:
                raise unreadable("The file is neither text nor a known format. Save it as CSV, Excel or Parquet.")
            lines.append(line)
            size += len(line)
    if not any(line.strip() for line in lines):
        raise unreadable("The file is empty. Upload a table with a row for each sample.")
    return lines


def _dialect(lines: list[str], source: Source) -> _Dialect:
    quotes = source.options.quotes is not False
    if (given := source.options.delimiter) is not None:
        given = _NAMED.get(given, given)
        if given != WHITESPACE and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
            raise Invalid.at("delimiter", f'{quoted(given)} cannot delimit. Give one character, "tab" or "whitespace".')
        return _Dialect(given, quotes)
    sample = lines[source.options.skip_rows or 0 :][:200]
    candidates = [
        _Dialect(delimiter, quotes)
        for delimiter in _DELIMITERS
        if delimiter in (",", WHITESPACE) or any(delimiter in line for line in sample)
    ]
    return max(candidates, key=lambda dialect: _fit(dialect, sample))


def _fit(dialect: _Dialect, sample: list[str]) -> tuple[float, float, bool]:
    """How well a dialect parts these lines into a table: a score, and then two values that break ties."""
    delimiter = dialect.delimiter
    rows = [row for row in dialect.rows(sample) if any(row)]
    width = most_common_width(rows)
    if width < 2:
        return 0, 0, delimiter == ","
    # A title above the table, or notes below it, count against no delimiter.
    full = [index for index, row in enumerate(rows) if len(row) == width]
    table = rows[full[0] : full[-1] + 1]
    evenness = len(full) / len(table) if len(full) > 1 or len(rows) == 1 else 0.1
    cells = [cell.strip() for row in table[-20:] for cell in row[:100]]
    numeric_share = sum(map(looks_numeric, cells)) / len(cells)
    glued_share = sum(bool(_GLUED.search(cell)) for cell in cells) / len(cells)

    score = evenness + len(full) / len(rows) / 2 + numeric_share / 2
    if any(cell.count('"') == 1 for cell in cells):
        score -= 1 / 4  # It cuts through a quoted cell.
    if any(cell.endswith(",") or ";" in cell or "\t" in cell for cell in cells):
        score -= 1 / 8  # The cells hold another delimiter.
    score -= glued_share / 2
    if delimiter in "\t;|" and evenness == 1 and len(full) > 0.8 * len(rows):
        score += 1 / 4  # These are rare inside cells, so one in every line is strong evidence.
    if delimiter == WHITESPACE:
        return score - 1 / 8, 0, False
    return score, width, False


def _padded(rows: Iterable[Row], width: int) -> Iterator[Row]:
    return (row if not row or row[0].startswith("#") else row + [""] * (width - len(row)) for row in rows)


def _padded_layout(rows: list[Row], source: Source) -> Layout:
    table = (row for row in rows[source.options.skip_rows or 0 :] if row and not row[0].startswith("#"))
    layout = find_layout(list(_padded(rows, max(map(len, table), default=0))), source)
    # A header that was filled too would stand over the wrong columns.
    named = len(rows[layout.first_data_row - 1]) if source.read_as["header"] else layout.width
    for number, row in enumerate(rows[layout.first_data_row :], layout.first_data_row + 1):
        if any(row[named:]) and not row[0].startswith("#"):
            raise unreadable(f"Line {number} has more cells than the header's {named}. Correct it, or add the name.")
    return layout


def _uncomment_header(rows: list[Row], source: Source) -> None:
    """Take the last comment above the numbers as the names, which is how numpy.savetxt and gnuplot write them."""
    first = next((index for index, row in enumerate(rows) if not row or not row[0].startswith("#")), 0)
    if first == 0 or not rows[first] or not all(map(looks_numeric, rows[first][:5])) or source.options.header is False:
        return
    marked, *names = rows[first - 1]
    if marked != "#":
        # "# of kids" is a name as it stands, so the mark goes only if the user names the column without it.
        if marked.removeprefix("# ") in source.labelled:
            rows[first - 1][0] = marked.removeprefix("# ")
    elif len(names) == max(map(len, rows[first : first + 20])) and {*source.labelled} <= {*names}:
        rows[first - 1] = names
        if not source.labelled:
            source.warn("header_guessed", f"The comment {listed(names, 4)} is taken as names. If wrong, give header.")


def _rewritten(path: Path, dialect: _Dialect, layout: Layout, source: Source) -> Path:
    copy = source.scratch / "plain.csv"
    with path.open(encoding="utf-8") as text, copy.open("w", encoding="utf-8", newline="") as out:
        out.write("-\n" * layout.first_data_row)
        rows = islice(dialect.rows(text), layout.first_data_row, None)
        csv.writer(out).writerows(_padded(rows, layout.width if source.options.pad_rows else 0))
    return copy


def _columns(
    path: Path, delimiter: str, layout: Layout, block_size: int, source: Source, skipped: list[int]
) -> list[Any]:
    """Read the columns as text. An empty line gives an empty row, and `skipped` gains the lines that give none."""
    notes: list[Any] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        skipped.append(row.number)
        text = row.text.strip(f' \t"\x1a{delimiter}')
        if not text:
            return "skip"
        if len(notes) < 100 and (text.startswith("#") or (row.actual_columns == 1 and " " in text)):
            notes.append(row)
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(index) for index in range(layout.width)]
    batches = []
    rows = 0
    blanks = 0
    try:
        reader = arrow_csv.open_csv(
            pa.OSFile(str(path)),
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=layout.first_data_row,
                use_threads=False,
                block_size=block_size,
            ),
            arrow_csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        for batch in reader:
            rows += batch.num_rows
            blanks += min(cells.null_count for cells in batch.columns[:20]) if batch[0].null_count else 0
            source.limits.check_shape(rows - blanks, layout.width)
            batches.append(batch)
    except pa.ArrowInvalid as error:
        if ragged:
            row = ragged[0]
            short = f" {PAD_REMEDY}" if row.actual_columns < layout.width else ""
            raise unreadable(
                f"Line {row.number} has {row.actual_columns} cells, and the table has "
                f"{layout.width}: {quoted(row.text)}. Correct the line, or give delimiter or skip_rows.{short}"
            ) from None
        if "straddl" in str(error):
            raise unreadable("A cell runs on for megabytes. Look for a quote that is never closed.") from None
        if batches:
            raise unreadable(f"The file cannot be read past row {rows} ({str(error)[:200]}). Correct it.") from None
    if not batches:
        raise unreadable("The file has no data rows. Upload a table with a row for each sample, or give header.")
    if notes:
        message = f"{len(notes)} lines are taken as notes and skipped, first line {notes[0].number}: "
        source.warn("lines_skipped", message + f"{quoted(notes[0].text)}.")
    return list(pa.Table.from_batches(batches).columns)
