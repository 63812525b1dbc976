"""Excel and OpenDocument workbooks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from doubleloop.data.layout.header import find_layout
from doubleloop.data.layout.headings import Row, choose_header
from doubleloop.data.readers.ods_merges import merged_ranges
from doubleloop.data.readers.python_values import as_text, cells_of
from doubleloop.data.sheet import Sheet, Source, unreadable
from doubleloop.errors import Invalid, listed, quoted, unknown

_SAMPLE_ROWS = 1200


@dataclass(frozen=True)
class _Candidate:
    name: str
    # The cells in rows that are mostly filled: many in a table, and few in notes.
    size: int
    has_labelled_columns: bool


def read_workbook(source: Source) -> Sheet:
    """The table on the sheet that the options name, or else on the one that looks most like data."""
    with source.path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    name = source.read_as["sheet"] = source.options.sheet or _find_sheet(book, source)
    if name not in book.sheet_names:
        raise Invalid.at("sheet", unknown("sheet", name, book.sheet_names))
    grid = _grid(book, name, source)
    layout = find_layout(_as_rows(grid[:_SAMPLE_ROWS]), source)
    body = _without_notes(grid[layout.first_data_row :], source)
    columns = [cells_of([row[index] for row in body]) for index in range(layout.width)]
    return Sheet(layout.names, columns, lines=np.arange(len(body)) + layout.first_data_row + 1)


def _grid(book: CalamineWorkbook, name: str, source: Source, rows: int | None = None) -> list[list[Any]]:
    sheet = book.get_sheet_by_name(name)
    if sheet.end is None:
        return []
    source.limits.check_shape(sheet.end[0], sheet.end[1] + 1)
    # With the empty area, so that skip_rows counts as the spreadsheet does.
    grid = sheet.to_python(skip_empty_area=False, nrows=rows)
    # A value that is merged down several rows, such as a group, belongs to each of them.
    is_ods = source.read_as["format"] == "ods"
    ranges = merged_ranges(source.path, name) if is_ods else sheet.merged_cell_ranges
    for (top, left), (bottom, right) in ranges or ():
        if left == right and left < len(grid[0]):
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]
    return grid


def _as_rows(grid: list[list[Any]]) -> list[Row]:
    return [[as_text(value).strip() for value in row] for row in grid]


def _without_notes(body: list[list[Any]], source: Source) -> list[list[Any]]:
    """The rows without their footnotes, which are lines of a single text below an empty row."""
    for index in range(len(body) - 1, max(len(body) - 50, 0), -1):
        filled = [value for value in body[index] if value != ""]
        if len(filled) > 1 or (filled and not isinstance(filled[0], str)):
            break
        if filled:
            continue
        if notes := [value for row in body[index:] for value in row if value != ""]:
            source.warn("lines_skipped", f"The text below the table is taken as notes: {listed(notes, 2)}.")
            return _without_notes(body[:index], source)
    return body


def _find_sheet(book: CalamineWorkbook, source: Source) -> str:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    visible = [sheet for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in visible or sheets]
    if len(names) == 1:
        return names[0]
    candidates = sorted((_judge(book, name, source) for name in names), key=lambda candidate: -candidate.size)
    tables = [candidate for candidate in candidates if candidate.size]
    if not tables:
        raise unreadable("No sheet holds a table. Upload a workbook with a row for each sample.")
    best, *others = [candidate for candidate in tables if candidate.has_labelled_columns] or tables
    if rivals := [other.name for other in others if other.size >= best.size / 4]:
        raise Invalid.at("sheet", f"The sheets {listed([best.name, *rivals])} each hold a table. Name one in sheet.")
    if others:
        source.warn(
            "sheet_guessed",
            f"Only the largest sheet, {quoted(best.name)}, is read. To change that, give sheet.",
            sheet=best.name,
        )
    return best.name


def _judge(book: CalamineWorkbook, name: str, source: Source) -> _Candidate:
    rows = _as_rows(_grid(book, name, source, _SAMPLE_ROWS))
    filled = [sum(map(bool, row)) for row in rows]
    enough = max(max(filled, default=0) * 0.6, 2)
    full = [row for row, count in zip(rows, filled, strict=True) if count >= enough]
    # Only in the header: a sheet that describes the columns names them too, but one under the other.
    header = choose_header(full, 0, len(full[0]), source.labelled, fixed=False).names if full else []
    labelled = bool(source.labelled) and {*source.labelled} <= {*header}
    size = sum(count for count in filled if count >= enough) if len(full) > 1 else 0
    return _Candidate(name, size, labelled)
